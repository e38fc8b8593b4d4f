"""A regressor that wraps `maxboot.regress`."""

from typing import Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression

import maxboot as mb
from maxboot.regression.options import Alpha, Bootstrap, Penalty, StdError
from maxboot.regression.standardize import ExactFitError
from maxboot.sklearn.base import RandomState, ResamplingEstimator
from maxboot.utils.types import Data, Floats


class Regressor(RegressorMixin, ResamplingEstimator):  # type: ignore[misc]
    """A sparse linear model, with simultaneous inference for its coefficients.

    The parameters are those of `maxboot.regress`; ``random_state`` is its ``rng``.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The initial fit, used for prediction: de-biased coefficients have too much variance.
    intercept_ : float
        The intercept of that fit.
    inference_ : Regression or None
        De-biased estimates, intervals and p-values; None if y is exactly linear in X.

    Examples
    --------
    >>> import numpy as np
    >>> from maxboot.sklearn import Regressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(80, 20))
    >>> model = Regressor(random_state=0).fit(X, 3 * X[:, 4] + rng.normal(size=80))
    >>> np.flatnonzero(model.inference_.p_adjusted <= 0.05)
    array([4])
    """

    def __init__(
        self,
        *,
        penalty: Penalty = "lasso",
        alpha: Alpha = "auto",
        bootstrap: Bootstrap = "auto",
        std_error: StdError = "robust",
        n_resamples: int | None = None,
        workers: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.bootstrap = bootstrap
        self.std_error = std_error
        self.n_resamples = n_resamples
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: Data, y: Data, clusters: Data = None) -> Self:
        """Fit and infer. Rows with the same label in ``clusters`` are resampled together."""
        frame, y = self._validate_training_data(X, y)
        self.inference_: mb.Regression | None = None
        try:
            self.inference_ = result = mb.regress(frame, y, **self._make_keywords(clusters))
            self.coef_, self.intercept_ = result.initial_coef, result.intercept
        except ExactFitError:
            # Inference needs noise, but prediction does not.
            line = LinearRegression().fit(frame, y)
            if len(y) <= line.rank_ + 1:
                raise
            self.coef_, self.intercept_ = line.coef_, line.intercept_
        return self

    def predict(self, X: Data) -> Floats:
        """Return the predictions of the initial fit."""
        return np.asarray(self._validate_new_data(X) @ self.coef_ + self.intercept_)
