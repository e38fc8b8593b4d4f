"""An additive model of `maxboot.smooth` curves."""

from typing import Self

import numpy as np
from sklearn.base import RegressorMixin

import maxboot as mb
from maxboot.sklearn.base import RandomState, ResamplingEstimator
from maxboot.smoothing.sample import MIN_DISTINCT, MIN_ROWS
from maxboot.utils.types import Data, Floats

BACKFITTING_SWEEPS = 3


class Smoother(RegressorMixin, ResamplingEstimator):  # type: ignore[misc]
    """A smooth curve for one column; for several, a sum of curves.

    A column with too few rows or distinct values for a curve gets a straight line. Beyond the
    training data a curve keeps its last value. The parameters are those of `maxboot.smooth`;
    ``random_state`` is its ``rng``.

    Attributes
    ----------
    curves_ : dict
        Each smoothed column's `Curve`, by column index. With several columns, a curve's band treats
        the other curves as known.
    coef_ : ndarray of shape (n_features,)
        The slopes of the linear terms; 0 for smoothed columns.
    intercept_ : float
        The constant term.

    Examples
    --------
    >>> import numpy as np
    >>> from maxboot.sklearn import Smoother
    >>> x = np.linspace(0, 6, 400)
    >>> y = np.sin(x) + 0.1 * np.random.default_rng(0).normal(size=400)
    >>> Smoother(random_state=0).fit(x[:, None], y).predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    def __init__(
        self,
        *,
        basis: str = "spline",
        adapt: str = "global",
        n_resamples: int | None = None,
        workers: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.basis = basis
        self.adapt = adapt
        self.n_resamples = n_resamples
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: Data, y: Data, clusters: Data = None) -> Self:
        """Fit by backfitting. Rows with the same label in ``clusters`` are resampled together."""
        frame, y = self._validate_training_data(X, y)
        keywords, values = self._make_keywords(clusters), frame.to_numpy()
        is_smoothed = (frame.nunique().to_numpy() >= MIN_DISTINCT) & (len(y) >= MIN_ROWS[1])
        is_smoothed &= np.ptp(y) > 0
        self.range_ = values.min(axis=0), values.max(axis=0)
        self.curves_: dict[int, mb.Curve] = {}

        design = np.column_stack([np.ones(len(y)), values - values.mean(axis=0)])
        nonlinear_parts = np.zeros_like(values)  # Each curve less its column's line.
        for _ in range(BACKFITTING_SWEEPS if values.shape[1] > 1 else 1):
            line = np.linalg.lstsq(design, y - nonlinear_parts.sum(axis=1))[0]
            residuals = y - nonlinear_parts.sum(axis=1) - design @ line
            for j in np.flatnonzero(is_smoothed).tolist():
                linear_part = line[j + 1] * design[:, j + 1] + line[0] / is_smoothed.sum()
                partial = residuals + nonlinear_parts[:, j] + linear_part
                self.curves_[j] = mb.smooth(frame.iloc[:, j], partial, **keywords)
                fitted = self.curves_[j].predict(values[:, j])
                nonlinear_parts[:, j], residuals = fitted - linear_part, partial - fitted
        self.coef_ = np.where(is_smoothed, 0.0, line[1:])
        self.intercept_ = float(line[0] * (not self.curves_) - values.mean(axis=0) @ self.coef_)
        return self

    def predict(self, X: Data) -> Floats:
        """Return the sum of the curves and lines."""
        values = self._validate_new_data(X)
        clipped = np.clip(values, *self.range_)
        curves = sum(curve.predict(clipped[:, j]) for j, curve in self.curves_.items())
        return np.asarray(self.intercept_ + values @ self.coef_ + curves)
