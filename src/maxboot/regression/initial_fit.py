"""The penalized fit that de-biasing starts from: Lasso, MCP or SCAD."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from maxboot.linalg.lasso import Gram, LassoFits, Responses, solve_lasso
from maxboot.linalg.lasso.cross_validation import compute_cv_errors
from maxboot.linalg.lasso.screening import solve_screened_lasso
from maxboot.regression.design import Design
from maxboot.regression.options import Penalty
from maxboot.regression.standardize import ROUNDING_ERROR, StandardizedResponse, check_noise
from maxboot.utils.types import Floats, Ints

MCP_GAMMA, SCAD_GAMMA = 3.0, 3.7
ROWS_PER_FALSE_SELECTION = 40
MIN_UNIVERSAL_FRACTION = 0.65
"""The minimum penalty, as a fraction of the universal one, ``sd * sqrt(2 log p / n)``."""
CV_GRID = np.geomspace(3, 1 / 3, 9)  # times the automatic penalty
MIN_ALPHA = 1e-7  # The response has unit variance.
MIN_RESOLVED_NOISE = 1e-5
OFFSET_MARGIN = 1e3
"""The part of a large coefficient that is not moved to the offset, in residual sds."""
MIN_SCREENED_COLUMNS = 15_000
REWEIGHTING_TOLERANCE = 1e-7
MAX_REWEIGHTINGS = 1000


@dataclass(frozen=True)
class ScaledLassoFit:
    """The Lasso whose penalty is proportional to its own estimate of the noise.

    ``response`` is the observed one less ``X @ offset``, standardized again.
    """

    response: StandardizedResponse
    offset: Floats  # in the units of ``response``
    coef: Floats
    alpha: float
    refit_variance: float

    @classmethod
    def from_response(cls, design: Design, response: StandardizedResponse) -> Self:
        """Fit ``response``, first removing any effects so large that they hide the noise.

        Variances computed from the Gram matrix lose small residuals to cancellation. Moving part
        of a coefficient to an offset leaves the Lasso unchanged, as long as its sign remains.
        """
        gram, X, weights = design.gram, design.X, design.penalty_weights
        ratio = _compute_penalty_ratio(design)
        offset, rounding_error = np.zeros(len(weights)), response.rounding_error
        while True:
            responses = Responses.from_values(gram, response.values[None])
            fits = solve_lasso(gram, responses, MIN_ALPHA, weights, ratio=ratio)
            coef = fits.coef[0]
            noise = float(np.std(response.values - gram.predict(fits.coef)))
            column_error = ROUNDING_ERROR * np.abs(offset + coef) @ np.abs(X.center / X.scale)
            check_noise(noise, rounding_error + column_error)
            excess = np.sign(coef) * np.maximum(np.abs(coef) - OFFSET_MARGIN * noise, 0)
            values = response.values - gram.predict(excess[None])[0]
            scale = float(np.sqrt(np.mean(values**2)))
            if noise > MIN_RESOLVED_NOISE or scale > 0.5:
                return cls(response, offset, coef, float(fits.alpha[0]), fits.refit_variance[0])
            response = replace(response, values=values / scale, scale=response.scale * scale)
            offset, rounding_error = (offset + excess) / scale, rounding_error / scale


def _compute_penalty_ratio(design: Design) -> float:
    """Return the ratio of the penalty to the residual sd.

    A fit with many null columns underestimates the noise, so the penalty bounds their expected
    number. The bound grows with the design's redundancy, since correlated columns that exceed the
    penalty together don't all enter.
    """
    penalized_count = max(2, int(np.count_nonzero(design.penalty_weights == 1)))
    false_count = design.effective_rows / ROWS_PER_FALSE_SELECTION * np.sqrt(1 + design.redundancy)
    quantile = -ndtri(min(false_count / penalized_count, 1) / 2)
    quantile = max(quantile, MIN_UNIVERSAL_FRACTION * np.sqrt(2 * np.log(penalized_count)))
    return float(quantile / np.sqrt(design.effective_rows))


@dataclass(frozen=True)
class InitialEstimator:
    """The estimator applied to the observed response, and again in every resample."""

    penalty: Penalty
    penalty_weights: Floats  # 1 for a penalized column, 0 for a control, infinite if omitted
    alpha: float  # 0 for least squares
    grid: Floats | None = None  # If given, each response cross-validates its own penalty.
    start: Floats | None = None

    def fit(self, gram: Gram, values: Floats, units: Ints) -> tuple[Floats, Floats]:
        """Return the coefficients and the penalty for each row of ``values``."""
        alpha = np.full(len(values), self.alpha)
        if self.alpha == 0:
            return gram.solve(gram.correlate(values)), alpha
        is_wide = len(gram.columns) >= MIN_SCREENED_COLUMNS and not gram.matrix.size
        if is_wide and self.penalty == "lasso" and self.grid is None and self.start is not None:
            return solve_screened_lasso(
                gram, values, self.alpha, self.penalty_weights, self.start
            ), alpha
        if self.grid is not None:
            errors = compute_cv_errors(gram, values, units, self.grid, self._solve)
            alpha = self.grid[errors.argmin(axis=1)]
        return self._solve(gram, Responses.from_values(gram, values), alpha, self.start), alpha

    def _solve(
        self, gram: Gram, responses: Responses, alpha: Floats | float, start: Floats | None
    ) -> Floats:
        fits = solve_lasso(gram, responses, alpha, self.penalty_weights, start=start)
        return fits.coef if self.penalty == "lasso" else self._reweight(gram, responses, fits)

    def _reweight(self, gram: Gram, responses: Responses, fits: LassoFits) -> Floats:
        """Iterate the local linear approximation of the concave penalty, from the Lasso."""
        coef, unconverged = fits.coef, np.arange(len(fits.coef))
        is_barred = np.isinf(self.penalty_weights)
        finite_weights = np.where(is_barred, 0, self.penalty_weights)
        for _ in range(MAX_REWEIGHTINGS):
            previous, alpha = coef[unconverged], fits.alpha[unconverged]
            slopes = compute_penalty_slope(self.penalty, np.abs(previous) / alpha[:, None])
            weights = np.where(is_barred, np.inf, finite_weights * slopes)
            updated = solve_lasso(gram, responses[unconverged], alpha, weights, start=previous).coef
            coef[unconverged] = updated
            change = np.abs(updated - previous).max(axis=1)
            unconverged = unconverged[change > REWEIGHTING_TOLERANCE * alpha]
            if not len(unconverged):
                break
        return coef


def compute_penalty_slope(penalty: Penalty, magnitude: Floats) -> Floats:
    """Return the derivative of MCP or SCAD at this coefficient ``magnitude``, in units of alpha."""
    if penalty == "mcp":
        return np.maximum(1 - magnitude / MCP_GAMMA, 0)
    return np.clip((SCAD_GAMMA - magnitude) / (SCAD_GAMMA - 1), 0, 1)
