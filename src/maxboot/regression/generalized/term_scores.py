"""The scores of the columns in the working model.

The design's unweighted scores suit a column without effect, on which the curvature does not
depend. A selected column can change the curvature by orders of magnitude, so it is regressed on
the others again with those weights.
"""

import numpy as np

from maxboot.likelihoods.base import Expansion
from maxboot.likelihoods.newton import ModelFit
from maxboot.likelihoods.profile import MIN_INFORMATION
from maxboot.linalg.lasso import Gram
from maxboot.regression.design import Design
from maxboot.regression.generalized.selection import WorkingModel
from maxboot.regression.nodewise import MANY_EFFECTS_RULE, Collinear, NodewiseLasso
from maxboot.utils.types import Floats

NODEWISE_RULE = MANY_EFFECTS_RULE._replace(maximum=0.8)
"""Weak effects are usually omitted, so correlated columns need the small penalty. Chance
correlations are part of the residual variance, and removing those only widens the intervals."""
MAX_SUBSTITUTES = 4
MIN_SHIFT = 2.0
"""A substitute reproduces at least this many standard errors of the column's fitted effect."""


def compute_term_score(model: WorkingModel, design: Design, term: int) -> Floats:
    """Return the score of the column at index ``term`` among the terms of the fit."""
    fit, columns, column = model.fit, design.X.columns, model.support[term - 1]
    own = fit.unit_residuals[term]
    loadings = columns @ fit.expansion.multiply_hessian(own)
    residuals = fit.remove_terms(columns) + np.outer(loadings, own)  # on the other terms
    score = _fit_weighted_nodewise(fit, residuals, column, design.redundancy)
    residuals[column] = 0
    effect = own * fit.coef[term] / fit.std_errors[term] / np.sqrt(model.variance.dispersion)
    return _remove_substitutes(fit.expansion, residuals, effect, score)


def _fit_weighted_nodewise(
    fit: ModelFit, columns: Floats, column: int, redundancy: float
) -> Floats:
    curvature = fit.likelihood.compute_design_weights(fit.predictor) + np.finfo(float).tiny
    root_curvature = np.sqrt(curvature)
    weighted = (columns - np.average(columns, 1, curvature, keepdims=True)) * root_curvature
    mean_squares = np.mean(np.square(weighted), axis=1)
    information = np.vecdot(fit.expansion.multiply_hessian(columns), columns)
    is_spanned = information <= MIN_INFORMATION * curvature.sum()
    if is_spanned[column]:
        return np.zeros(columns.shape[1])
    weighted /= np.sqrt(np.where(is_spanned, np.inf, mean_squares))[:, None]
    nodewise = NodewiseLasso(
        Gram.without_matrix(weighted),
        penalty_weights=np.where(is_spanned, np.inf, 1.0),
        effective_rows=columns.shape[1],
        mean_redundancy=redundancy,
        restricted=0,
        alpha=None,
        rule=NODEWISE_RULE,
    )
    (score,) = nodewise.compute_scores(np.array([column]))
    return np.zeros(columns.shape[1]) if isinstance(score, Collinear) else score / root_curvature


def _remove_substitutes(
    expansion: Expansion, candidates: Floats, effect: Floats, score: Floats
) -> Floats:
    """Make ``score`` orthogonal to the ``candidates`` that forward selection adds for ``effect``.

    The selected column may be a proxy for one of those, whose whole effect would then bias the
    estimate. The search uses the fitted effect alone, so it does not select on the residuals.
    """
    multiply = expansion.multiply_hessian
    information = np.vecdot(multiply(candidates), candidates)
    floor = MIN_INFORMATION * expansion.curvature.sum()
    for _ in range(MAX_SUBSTITUTES):
        shifts = np.abs(candidates @ multiply(effect)) / np.sqrt(np.maximum(information, floor))
        shifts[information <= floor] = 0
        best = shifts.argmax()
        if shifts[best] < MIN_SHIFT:
            break
        axis = candidates[best] / np.sqrt(information[best])
        weighted = multiply(axis)
        loadings = candidates @ weighted
        score = score - (score @ weighted) * axis
        candidates -= np.outer(loadings, axis)
        information -= loadings**2
    return score
