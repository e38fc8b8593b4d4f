"""A feature selector that wraps `maxboot.select_features`."""

from typing import Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

import maxboot as mb
from maxboot.sklearn.base import RandomState, ResamplingEstimator
from maxboot.utils.types import Data, Mask


class Selector(SelectorMixin, ResamplingEstimator):  # type: ignore[misc]
    """A transformer that keeps the columns selected by `maxboot.select_features`.

    The parameters are that function's; ``random_state`` is its ``rng``.

    Attributes
    ----------
    selection_ : FeatureSelection
        The result of `maxboot.select_features`.

    Examples
    --------
    >>> import numpy as np
    >>> from maxboot.sklearn import Selector
    >>> rng = np.random.default_rng(1)
    >>> X = rng.normal(size=(100, 300))
    >>> y = 2 * X[:, 7] - 2 * X[:, 90] + rng.normal(size=100)
    >>> Selector(random_state=0).fit(X, y).get_support(indices=True)
    array([ 7, 90])
    """

    def __init__(
        self,
        *,
        level: float = 0.95,
        n_resamples: int | None = None,
        workers: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.level = level
        self.n_resamples = n_resamples
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: Data, y: Data, clusters: Data = None) -> Self:
        """Select. Rows with the same label in ``clusters`` are resampled together."""
        self.selection_ = mb.select_features(
            *self._validate_training_data(X, y), **self._make_keywords(clusters)
        )
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selection_.support)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
