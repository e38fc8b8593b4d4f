"""Conversion of scikit-learn's inputs and parameters to the library's."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from maxboot.core.data.frames import make_default_names
from maxboot.utils.types import Data, Floats

type RandomState = int | np.random.RandomState | np.random.Generator | None


class ResamplingEstimator(BaseEstimator):  # type: ignore[misc]
    """The base class of estimators whose parameters are keywords of a maxboot function."""

    def _validate_training_data(
        self, X: Data, y: Data, *, y_numeric: bool = True
    ) -> tuple[pd.DataFrame, Any]:
        X, y = validate_data(
            self, X, y, dtype=np.float64, y_numeric=y_numeric, ensure_min_samples=2
        )
        names = getattr(self, "feature_names_in_", make_default_names(X.shape[1]).tolist())
        return pd.DataFrame(X, columns=names), y

    def _validate_new_data(self, X: Data) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _make_keywords(self, clusters: Data) -> dict[str, Any]:
        keywords: dict[str, Any] = self.get_params()
        rng = keywords.pop("random_state")
        if isinstance(rng, np.random.RandomState) or rng is None:
            rng = int(check_random_state(rng).randint(2**31 - 1))
        if keywords["n_resamples"] is None:
            del keywords["n_resamples"]
        return keywords | {
            "rng": rng,
            "clusters": None if clusters is None else np.asarray(clusters),
        }
