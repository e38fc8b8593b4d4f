"""The working model: the columns whose coefficients are fitted without a penalty."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from maxboot.likelihoods.base import Likelihood
from maxboot.likelihoods.newton import ModelFit
from maxboot.likelihoods.profile import MIN_INFORMATION, Profiles
from maxboot.likelihoods.variance import ScoreVariance
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints, Mask

MIN_EVENTS_PER_TERM = 3
"""With fewer events for each coefficient, Firth's fit is biased and its errors are too small."""
NULL_SELECTIONS = 0.15
"""The expected number of null columns selected. Each inflates the other terms' statistics by a
few percent, so two at once, which could make one significant, must be rare (1% of data sets)."""
SEARCH_TOLERANCE = 0.02
SHORTLIST_SIZE = 16
"""The number of columns, those with the largest scores, whose likelihood roots are compared."""


@dataclass(frozen=True)
class WorkingModel:
    """A fit on the columns with the indices ``support``, in the order of its terms."""

    fit: ModelFit
    support: Ints
    clusters: Ints | None

    @cached_property
    def variance(self) -> ScoreVariance:
        return ScoreVariance(self.fit, self.clusters)

    def refit_support(self, columns: Floats, support: Ints, start: Floats | None = None) -> Self:
        """Fit another support, and any dispersion, to the precision that a search needs."""
        fit = ModelFit.from_columns(self.fit.likelihood, columns[support], start)
        fit = fit.maximize_likelihood(SEARCH_TOLERANCE).refit_dispersion(SEARCH_TOLERANCE)
        return replace(self, fit=fit, support=support)

    def find_terms(self, columns: Ints) -> Ints:
        """Return the index of each column among the terms of the fit, or 0 if it is omitted."""
        terms = {column: term for term, column in enumerate(self.support.tolist(), start=1)}
        return np.array([terms.get(column, 0) for column in columns.tolist()], np.intp)

    def compute_wald_statistics(self) -> Floats:
        """Return a statistic for each column of the support."""
        statistics = self.fit.coef[1:] / self.fit.std_errors[1:]
        return statistics / self._compute_inflation(self.fit.unit_residuals[1:], True)

    def compute_score_statistics(self, columns: Floats) -> Floats:
        """Return a statistic for adding each column; 0 for one that the model spans."""
        fit, statistics = self.fit, np.zeros(len(columns))
        for chunk in make_slices(len(columns), get_chunk_size(64 * columns.shape[1])):
            directions = fit.remove_terms(columns[chunk])
            information = np.vecdot(fit.expansion.multiply_hessian(directions), directions)
            is_new = information > MIN_INFORMATION * fit.expansion.curvature.sum()
            scale = np.sqrt(np.abs(information)) * self._compute_inflation(directions, False)
            scores = directions @ (fit.expansion.residuals + fit.adjustment)
            np.divide(scores, scale, out=statistics[chunk], where=is_new)
        return statistics

    def compute_root_statistics(self, columns: Floats, indices: Ints) -> Floats:
        """Return likelihood roots, which cost more but are near normal for skewed columns too."""
        chosen, statistics = columns[indices], np.zeros(len(indices))
        profiles = Profiles.from_scores(self.fit, chosen, chosen, self.find_terms(indices))
        roots = profiles.compute_null_roots(profiles.find_minima())
        inflation = self._compute_inflation(profiles.directions, profiles.is_term)
        statistics[profiles.is_identified] = roots / inflation
        return statistics

    def _compute_inflation(self, directions: Floats, is_term: Mask | bool) -> Floats:
        """Return the factor by which dispersion and clusters multiply the standard errors."""
        ratio: Floats | float = self.variance.dispersion
        if self.clusters is not None:
            is_term = np.broadcast_to(is_term, len(directions))
            sandwich = self.variance.compute_sandwich(self.fit.expansion, directions, is_term)
            ratio = np.maximum(ratio, sandwich.ratio)
        return np.asarray(np.sqrt(ratio))


def select_model(
    likelihood: Likelihood,
    columns: Floats,
    lasso_coef: Floats,
    controls: Ints,
    clusters: Ints | None,
) -> WorkingModel:
    """Prune the Lasso's support by backward elimination, then extend it by forward selection.

    An unpenalized fit on the Lasso's whole support would inflate every coefficient.
    """
    threshold = -ndtri(NULL_SELECTIONS / 2 / max(2, len(columns) - len(controls)))
    max_size = max(likelihood.event_count // MIN_EVENTS_PER_TERM, len(controls))
    candidates = np.setdiff1d(np.flatnonzero(lasso_coef), controls)
    candidates = candidates[np.argsort(-np.abs(lasso_coef[candidates]))]
    model = WorkingModel(ModelFit.from_columns(likelihood, columns[:0]), controls[:0], clusters)
    model = model.refit_support(columns, np.r_[controls, candidates][:max_size])
    while len(model.support) > len(controls):
        selected = model.support[len(controls) :]
        strength = np.abs(model.compute_wald_statistics()[len(controls) :])
        if strength.min() >= threshold:
            strength = np.abs(model.compute_root_statistics(columns, selected))
        if not (weak_count := np.count_nonzero(strength < threshold)):
            break
        dropped = np.argsort(strength)[: max(1, weak_count // 2)]
        model = model.refit_support(columns, np.r_[controls, np.delete(selected, dropped)])
    while len(model.support) < max_size:
        strength = np.abs(model.compute_score_statistics(columns))
        if strength.max() < threshold:
            break
        shortlist = np.argsort(-strength)[: min(SHORTLIST_SIZE, np.count_nonzero(strength))]
        strength = np.abs(model.compute_root_statistics(columns, shortlist))
        if strength.max() < threshold:
            break
        support = np.r_[model.support, shortlist[strength.argmax()]]
        model = model.refit_support(columns, support, np.r_[model.fit.coef, 0])
    return replace(model, fit=model.fit.maximize_likelihood(1e-4))
