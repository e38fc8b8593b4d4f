"""The Lasso for a likelihood, by proximal Newton steps on the least squares solver."""

from dataclasses import dataclass, replace

import numpy as np

from maxboot.likelihoods.base import Likelihood
from maxboot.likelihoods.cox import CoxLikelihood
from maxboot.likelihoods.newton import MAX_HALVINGS
from maxboot.linalg.lasso import Gram, Responses, solve_lasso
from maxboot.utils.types import Floats

MAX_ITERATIONS = 500
TOLERANCE, AUTO_TOLERANCE = 1e-6, 1e-2
"""The change in the residuals, relative to the penalty, at which iteration stops."""
PENALTY_FRACTION = 0.65
"""The automatic penalty, as a fraction of the expected largest null score. It only has to leave
the effects among the candidates, which `select_model` then tests."""


@dataclass(frozen=True)
class LassoFit:
    """The minimizer of ``loss / n + alpha * sum(penalty_weights * abs(coef))``."""

    intercept: float
    coef: Floats
    alpha: float


def fit_lasso(
    likelihood: Likelihood,
    columns: Floats,
    penalty_weights: Floats,
    alpha: float | None,
) -> LassoFit:
    """Fit ``columns``, one to a row. Tied times get Breslow's approximation, as in glmnet.

    If ``alpha`` is None it follows the residuals' root mean square, as in the scaled Lasso.
    """
    if isinstance(likelihood, CoxLikelihood):
        likelihood = replace(likelihood, ties="breslow")
    n_rows, tolerance = columns.shape[1], AUTO_TOLERANCE if alpha is None else TOLERANCE
    ratio = PENALTY_FRACTION * np.sqrt(2 * np.log(penalty_weights.sum().clip(2)) / n_rows)
    terms, weights = np.vstack([np.ones(n_rows), columns]), np.r_[0.0, penalty_weights]
    coef = np.r_[likelihood.null_intercept, np.zeros(len(columns))]
    predictor = coef @ terms
    expansion = likelihood.expand_loss(predictor)
    min_penalty = 1e-3 * ratio * np.sqrt(expansion.curvature.mean())
    for _ in range(MAX_ITERATIONS):
        penalty = alpha or max(ratio * np.sqrt(np.mean(expansion.residuals**2)), min_penalty)
        root_weights = np.sqrt(np.maximum(expansion.curvature, 1e-6 * expansion.curvature.mean()))
        # The solver's tolerances assume columns near unit scale.
        scale = np.sqrt(np.mean(root_weights**2))
        gram = Gram.without_matrix(terms * (root_weights / scale))
        response = (root_weights * predictor + expansion.residuals / root_weights) / scale
        responses = Responses.from_values(gram, response[None])
        step = solve_lasso(gram, responses, penalty / scale**2, weights, start=coef).coef[0] - coef
        change = step @ terms
        objective = expansion.loss / n_rows + penalty * weights @ np.abs(coef)
        for _ in range(MAX_HALVINGS):
            expansion = likelihood.expand_loss(predictor + change)
            if expansion.loss / n_rows + penalty * weights @ np.abs(coef + step) <= objective:
                break
            step, change = step / 2, change / 2
        coef, predictor = coef + step, predictor + change
        if np.sqrt(np.mean((expansion.curvature * change) ** 2)) <= tolerance * penalty:
            break
    return LassoFit(float(coef[0]), coef[1:], float(penalty))
