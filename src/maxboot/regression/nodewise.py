"""The score of each column: its residual from a regression on the other columns.

A small nodewise penalty makes the score nearly orthogonal to the other columns, which reduces the
bias left by the initial fit and widens the interval. The automatic penalty is small only where
that bias can accumulate: for a column that is correlated with many others, and for a response with
many effects.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxboot.linalg.forward_selection import SubsetFit, extend_fit
from maxboot.linalg.lasso import Gram, LassoFits, Responses, solve_lasso
from maxboot.linalg.lasso.cross_validation import compute_cv_errors
from maxboot.linalg.lasso.gram import COLLINEAR_VARIANCE
from maxboot.utils.types import Floats, Ints


class PenaltyRule(NamedTuple):
    """The scaled Lasso's penalty is ``c sqrt(log p / n)`` times its residual sd.

    ``c`` is ``numerator / sqrt(redundancy)``, clipped. The values were tuned by simulation.
    """

    numerator: float
    minimum: float
    maximum: float


FEW_EFFECTS_RULE = PenaltyRule(4.5, 0.5, 1.5)
MANY_EFFECTS_RULE = PenaltyRule(1.45, 0.38, 0.6)
MAX_SPARSITY_INDEX = 3.2
"""A response has many effects if their number times ``log p / sqrt(n)`` exceeds this."""
MIN_COLUMNS_PER_EFFECT = 50
"""With fewer columns for each effect, effects often lie on correlated columns and cancel."""
NEAR_DUPLICATE_CORRELATION = 0.95
"""The Lasso can't separate columns with a higher correlation, so their penalty tapers to zero."""
MIN_UNIQUE_VARIANCE = 3e-3
"""Columns with less unique variance, as in a spectrum, can carry large effects that cancel, which
the initial fit misses. The nodewise Lasso misses the same low-variance directions, so forward
selection, which rescales each candidate by its remaining variance, replaces it."""
MIN_OMITTED_UNIQUE_VARIANCE = 0.1
"""The same bound for a member of a tested group, whose closest neighbors are omitted with it."""
MIN_ALPHA = 1e-4
MAX_CV_COLUMNS = 100
CV_GRID = np.geomspace(1, 0.01, 15)


@dataclass(frozen=True)
class Collinear:
    """Replaces the score of a column that is a linear combination of ``others``."""

    others: Ints


type Score = Floats | Collinear


def choose_penalty_rule(coef: Floats, alpha: float, n_rows: int) -> PenaltyRule:
    """Decide from a Lasso's penalized coefficients, counting small ones fractionally."""
    effect_count = np.minimum(np.abs(coef) / (2 * alpha), 1).sum()
    sparsity_index = effect_count * np.log(max(2, len(coef))) / np.sqrt(n_rows)
    has_few_columns = effect_count + 1 > len(coef) / MIN_COLUMNS_PER_EFFECT
    has_many_effects = sparsity_index > MAX_SPARSITY_INDEX or has_few_columns
    return MANY_EFFECTS_RULE if has_many_effects else FEW_EFFECTS_RULE


def compute_redundancy(squared_correlation_sums: Floats, n_columns: int, n_rows: int) -> Floats:
    """Return a column's sum of squared correlations with the others, less its null expectation."""
    null_expectation = (n_columns - 1) / n_rows
    return np.asarray(np.maximum(squared_correlation_sums - 1 - null_expectation, 0))


def compute_mean_redundancy(gram: Gram, effective_rows: int) -> float:
    # X X' has the same Frobenius norm as X'X.
    product = gram.matrix if gram.matrix.size else gram.columns.T @ gram.columns / gram.n_rows
    n_columns = len(gram.columns)
    return float(
        compute_redundancy(np.vdot(product, product) / n_columns, n_columns, effective_rows)
    )


def fit_forward(gram: Gram, response: Floats, penalty_weights: Floats, n_rows: int) -> SubsetFit:
    """From the unpenalized columns, add columns whose squared t statistic exceeds ``2 log p``."""
    controls = np.flatnonzero(penalty_weights == 0).tolist()
    return extend_fit(
        SubsetFit(gram.columns, response, controls),
        n_rows - 1,
        (n_rows + len(controls)) // 2,
        lambda _: 2 * np.log(len(gram.columns)),
        np.isfinite(penalty_weights),
    )


@dataclass(frozen=True)
class NodewiseLasso:
    """Lasso regressions of columns on the others. If ``alpha`` is None, it is automatic."""

    gram: Gram
    penalty_weights: Floats  # 1 for a penalized column, 0 for a control, infinite if omitted
    effective_rows: int  # less the absorbed effects
    mean_redundancy: float
    restricted: int
    alpha: float | None
    rule: PenaltyRule = FEW_EFFECTS_RULE

    def compute_scores(self, columns: Ints) -> list[Score]:
        correlation = self.gram.get_rows(columns)
        responses = Responses(correlation, np.ones(len(columns)))
        weights = self._make_weights(columns, correlation)
        if self.alpha is None:
            fits = self._fit_automatically(columns, responses, weights)
        else:
            fits = solve_lasso(self.gram, responses, self.alpha, weights)
        scores: list[Score] = list(self.gram.columns[columns] - self.gram.predict(fits.coef))
        for index in np.flatnonzero(fits.refit_variance < COLLINEAR_VARIANCE):
            others = np.flatnonzero(fits.coef[index])
            # Enough columns span any vector; only a short combination indicates collinearity.
            if (
                len(others)
                <= (self.effective_rows + np.count_nonzero(self.penalty_weights == 0)) / 2
            ):
                magnitude = np.abs(fits.coef[index, others])
                scores[index] = Collinear(others[magnitude > 1e-3 * magnitude.max()])
        return scores

    def cross_validate_alpha(self) -> float:
        """Return the one penalty that best predicts an evenly spaced sample of the columns."""
        n_columns, n_rows = self.gram.columns.shape
        columns = np.arange(0, n_columns, -(-n_columns // MAX_CV_COLUMNS))
        weights = self._make_weights(columns, self.gram.get_rows(columns))

        def solve(gram: Gram, responses: Responses, alpha: float, start: Floats | None) -> Floats:
            return solve_lasso(gram, responses, alpha, weights, start=start).coef

        values = self.gram.columns[columns]
        errors = compute_cv_errors(self.gram, values, np.arange(n_rows), CV_GRID, solve)
        return float(CV_GRID[errors.sum(axis=0).argmin()])

    def _fit_automatically(self, columns: Ints, responses: Responses, weights: Floats) -> LassoFits:
        ratio = self._compute_ratio(responses.correlation)
        fits = solve_lasso(self.gram, responses, MIN_ALPHA, weights, ratio=ratio)
        unique_variance = 1 - np.vecdot(fits.coef, responses.correlation)
        is_exact = fits.refit_variance < COLLINEAR_VARIANCE
        is_omitted = np.isinf(self.penalty_weights[columns])
        minimum = np.where(is_omitted, MIN_OMITTED_UNIQUE_VARIANCE, MIN_UNIQUE_VARIANCE)
        for row in np.flatnonzero((unique_variance < minimum) & ~is_exact):
            fit = fit_forward(
                self.gram, self.gram.columns[columns[row]], weights[row], self.effective_rows
            )
            fits.coef[row] = 0
            fits.coef[row, fit.support] = np.linalg.lstsq(fit.columns[fit.support].T, fit.response)[
                0
            ]
            fits.refit_variance[row] = fit.sum_of_squares / self.gram.n_rows
        return fits

    def _make_weights(self, columns: Ints, correlation: Floats) -> Floats:
        diagonal = np.arange(len(columns)), columns
        weights = np.tile(self.penalty_weights, (len(columns), 1))
        squared = np.square(correlation)
        squared[diagonal] = 0
        if self.alpha is None:
            near_duplicates = (squared > NEAR_DUPLICATE_CORRELATION**2) & np.isfinite(weights)
            unique_variance = np.maximum(1 - squared[near_duplicates], 0)
            weights[near_duplicates] *= unique_variance / (1 - NEAR_DUPLICATE_CORRELATION**2)
        if self.restricted:
            nearest = np.argpartition(squared, -self.restricted)[:, -self.restricted :]
            np.put_along_axis(weights, nearest, 0.0, axis=1)
        weights[diagonal] = np.inf
        return weights

    def _compute_ratio(self, correlation: Floats) -> Floats:
        n_columns, n_rows = len(self.gram.columns), self.effective_rows
        redundancy = compute_redundancy(np.vecdot(correlation, correlation), n_columns, n_rows)
        redundancy = np.maximum(redundancy, max(self.mean_redundancy, 1))
        rule = self.rule
        constant = np.clip(rule.numerator / np.sqrt(redundancy), rule.minimum, rule.maximum)
        return np.asarray(constant * np.sqrt(np.log(max(2, n_columns)) / n_rows))


@dataclass(frozen=True)
class NodewiseLeastSquares:
    """Unpenalized regressions of columns on the others, from one decomposition."""

    gram: Gram

    def compute_scores(self, columns: Ints) -> list[Score]:
        identity = np.arange(len(self.gram.columns)) == columns[:, None]
        scores: list[Score] = list(self.gram.solve(1.0 * identity) @ self.gram.columns)
        # The projection onto the row space changes the unit vector of an aliased column.
        aliased = np.abs(self.gram.solve(self.gram.get_rows(columns)) - identity) > 1e-5
        for index in np.flatnonzero(aliased[identity]):
            scores[index] = Collinear(np.flatnonzero(aliased[index] & ~identity[index]))
        return scores
