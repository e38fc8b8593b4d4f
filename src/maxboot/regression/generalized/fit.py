"""The fit of one outcome on a design, and the tests of its coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.inference.estimates import Estimates
from maxboot.core.resampling.replicates import Replicates
from maxboot.core.resampling.resampler import Resampler
from maxboot.likelihoods.base import Likelihood
from maxboot.likelihoods.coefficients import CoefficientTests, compute_coefficient_tests
from maxboot.likelihoods.newton import ModelFit
from maxboot.likelihoods.profile import Profiles, get_profile_chunk_size
from maxboot.likelihoods.result import CoefficientTable
from maxboot.regression.design import Design
from maxboot.regression.exclusions import find_collinear_columns
from maxboot.regression.generalized.attenuation import (
    compute_absorption_bound,
    compute_attenuation_bound,
)
from maxboot.regression.generalized.lasso import LassoFit, fit_lasso
from maxboot.regression.generalized.selection import (
    MIN_EVENTS_PER_TERM,
    WorkingModel,
    select_model,
)
from maxboot.regression.generalized.strata import StratumExclusion, choose_controls
from maxboot.regression.generalized.term_scores import NODEWISE_RULE, compute_term_score
from maxboot.regression.nodewise import Collinear, Score
from maxboot.regression.options import RegressionOptions
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats, Ints

MIN_EFFICIENCY = 0.5
"""Below this, a few overdispersed rows dominate a Poisson fit and its sandwich is too small."""


@dataclass(frozen=True)
class GeneralizedFit:
    """A working model, which holds every column if there are enough events, and the initial fit."""

    design: Design
    options: RegressionOptions
    resampler: Resampler
    model: WorkingModel
    initial: LassoFit
    max_attenuation: float = 1.0

    @classmethod
    def from_likelihood(
        cls,
        design: Design,
        likelihood: Likelihood,
        options: RegressionOptions,
        resampler: Resampler,
    ) -> Self:
        columns, clusters = design.X.columns, resampler.weights.clusters
        alpha = None if isinstance(options.alpha, str) else options.alpha
        if likelihood.event_count >= MIN_EVENTS_PER_TERM * len(columns):
            fit = ModelFit.from_columns(likelihood, columns).maximize_likelihood()
            is_robust = options.std_error == "robust"
            if is_robust and likelihood.compute_efficiency(fit.predictor) < MIN_EFFICIENCY:
                # The first dispersion is estimated around an imprecise fit.
                fit = fit.refit_dispersion().refit_dispersion()
            fit = fit.drop_negligible_adjustment()
            initial = LassoFit(float(fit.coef[0]), fit.coef[1:], 0.0)
            if alpha is not None:
                initial = fit_lasso(likelihood, columns, design.penalty_weights, alpha)
            model = WorkingModel(fit, np.arange(len(columns)), clusters)
            model.variance.check_fit()
            return cls(design, options, resampler, model, initial)
        controls = choose_controls(design, likelihood)
        weights = np.isin(np.arange(len(columns)), controls, invert=True).astype(float)
        initial = fit_lasso(likelihood, columns, weights, alpha)
        model = select_model(likelihood, columns, initial.coef, controls, clusters)
        model.variance.check_fit()
        statistics = np.delete(model.compute_score_statistics(columns), model.support)
        limit = likelihood.compute_max_noncentrality(model.fit.predictor)
        return cls(
            design, options, resampler, model, initial, compute_attenuation_bound(statistics, limit)
        )

    @property
    def is_full_model(self) -> bool:
        return len(self.model.support) == len(self.design.X.columns)

    @property
    def max_inflation(self) -> float:
        """The factor by which a selected model overfits odds or hazard ratios with clusters."""
        clusters, fit = self.model.clusters, self.model.fit
        if clusters is None or self.is_full_model or fit.likelihood.has_dispersion:
            return 1.0
        # Firth's adjustment counts rows, but only the clusters are independent.
        count = int(clusters.max()) + 1
        return count / max(count - len(fit.terms), 1)

    def test_columns(self, requested: Ints, clusters: Ints | None) -> tuple[Estimates, Replicates]:
        """Test the input columns with the indices ``requested``, given the user's ``clusters``."""
        X, resampler = self.design.X, self.resampler
        targets = X.locate(requested)
        scores = dict(zip(targets.tolist(), self._compute_scores(targets), strict=True))
        exclusions = self.design.find_single_unit_columns(targets, clusters)
        exclusions |= find_collinear_columns(X, scores)
        targets = targets[~np.isin(targets, list(exclusions))]

        positions = np.zeros(len(X.names), np.intp)
        positions[requested] = np.arange(len(requested))
        size = get_profile_chunk_size(X.columns.shape[1])
        chunks = [targets[chunk] for chunk in make_slices(len(targets), size)]
        table = CoefficientTable(X.names[requested], resampler.weights)
        for columns, tests in resampler.executor.map_tasks(
            lambda chunk: self._test_chunk(chunk, np.array([scores[j] for j in chunk.tolist()])),
            chunks,
            "Profile likelihoods",
            portable=False,
        ):
            table.add_tests(positions[X.kept[columns]], tests, X.scale[columns])

        reasons = X.excluded | {int(X.kept[column]): why for column, why in exclusions.items()}
        conditioned = np.setdiff1d(self.design.unprojected.kept, X.kept).tolist()
        reasons |= dict.fromkeys(conditioned, Exclusion(StratumExclusion.CONDITIONED))
        excluded = {
            position: reasons[index]
            for position, index in enumerate(requested.tolist())
            if index in reasons
        }
        factors = self._compute_widening_factors(requested)
        return table.make_estimates(excluded, factors, self.max_inflation), table.make_replicates()

    def _compute_scores(self, targets: Ints) -> list[Score]:
        if not self.is_full_model:
            return self.design.scores(targets, NODEWISE_RULE, self.resampler.executor)
        aliasing = self.model.fit.aliasing[1:, 1:]
        scores: list[Score] = []
        for column, term in zip(targets, self.model.find_terms(targets), strict=True):
            others = np.setdiff1d(self.model.support[aliasing[term - 1]], column)
            scores.append(Collinear(others) if len(others) else self.design.X.columns[column])
        return scores

    def _test_chunk(self, targets: Ints, scores: Floats) -> tuple[Ints, CoefficientTests]:
        columns, terms = self.design.X.columns, self.model.find_terms(targets)
        if not self.is_full_model:
            for index in np.flatnonzero(terms):
                scores[index] = compute_term_score(self.model, self.design, terms[index])
        profiles = Profiles.from_scores(self.model.fit, columns[targets], scores, terms)
        is_robust = self.options.std_error == "robust"
        tests = compute_coefficient_tests(profiles, self.model.variance, is_robust=is_robust)
        return targets[profiles.is_identified], tests

    def _compute_widening_factors(self, requested: Ints) -> Floats:
        X, support = self.design.X, self.model.support
        selected = np.setdiff1d(support, self.design.controls)
        absorption = compute_absorption_bound(len(selected), *X.columns.shape)
        is_term = np.isin(requested, X.kept[support])
        return np.where(is_term, self.max_attenuation, max(self.max_attenuation, absorption))
