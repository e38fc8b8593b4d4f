"""A classifier that wraps `maxboot.regress` with ``family="binomial"``."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

import maxboot as mb
from maxboot.likelihoods.outcomes import MIN_EVENTS
from maxboot.regression.options import StdError
from maxboot.sklearn.base import RandomState, ResamplingEstimator
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats


class Classifier(ClassifierMixin, ResamplingEstimator):  # type: ignore[misc]
    """A sparse logistic regression for two classes, with simultaneous inference.

    The parameters are those of `maxboot.regress`; ``random_state`` is its ``rng``.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The sorted labels. The odds are those of the second.
    coef_ : ndarray of shape (1, n_features)
        The initial fit, used for prediction: de-biased coefficients have too much variance.
    intercept_ : ndarray of shape (1,)
        The intercept of that fit.
    inference_ : GeneralizedRegression or None
        Log odds ratios, intervals and p-values. None if a class has fewer than 5 rows; the
        coefficients are then those of scikit-learn's ``LogisticRegression``.

    Examples
    --------
    >>> import numpy as np
    >>> from maxboot.sklearn import Classifier
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(150, 200))
    >>> model = Classifier(random_state=0).fit(X, 2 * X[:, 4] > rng.logistic(size=150))
    >>> np.flatnonzero(model.inference_.p_adjusted <= 0.05)
    array([4])
    """

    def __init__(
        self,
        *,
        alpha: Literal["auto"] | float = "auto",
        std_error: StdError = "robust",
        n_resamples: int | None = None,
        workers: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.alpha = alpha
        self.std_error = std_error
        self.n_resamples = n_resamples
        self.workers = workers
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Data, y: Data, clusters: Data = None) -> Self:
        """Fit and infer. Rows with the same label in ``clusters`` are resampled together."""
        _reject_text_columns(X)
        frame, y = self._validate_training_data(X, y, y_numeric=False)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            # scikit-learn's estimator checks require the first sentence.
            count = f"{len(self.classes_)} class{'es' if len(self.classes_) > 1 else ''}"
            message = f"Only binary classification is supported. y has {count}."
            raise InputError(message, parameter="y", value=len(self.classes_))
        self.inference_: mb.Regression | None = None
        if np.bincount(codes).min() < MIN_EVENTS:
            # Inference needs more events than prediction does.
            ridge = LogisticRegression().fit(frame, codes)
            self.coef_, self.intercept_ = ridge.coef_, ridge.intercept_
            return self
        result = mb.regress(frame, codes, family="binomial", **self._make_keywords(clusters))
        self.inference_ = result
        self.coef_, self.intercept_ = np.array([result.initial_coef]), np.array([result.intercept])
        return self

    def decision_function(self, X: Data) -> Floats:
        """Return the log odds of ``classes_[1]``."""
        return np.asarray(self._validate_new_data(X) @ self.coef_[0] + self.intercept_[0])

    def predict_proba(self, X: Data) -> Floats:
        """Return the probability of each class, shape (n_samples, 2)."""
        return np.asarray(expit(np.outer(self.decision_function(X), [-1, 1])))

    def predict(self, X: Data) -> Any:
        """Return the more probable class."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]


def _reject_text_columns(X: Data) -> None:
    if not isinstance(X, pd.DataFrame):
        return
    for name, column in X.select_dtypes(exclude=["number", "bool"]).items():
        if (pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()).any():
            hint = 'Encode it with OneHotEncoder, or use maxboot.regress with family="binomial".'
            message = f"X must be numeric; column {name!r} has dtype {column.dtype}."
            raise InputError(message, parameter="X", value=name, hint=hint)
