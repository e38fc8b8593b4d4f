"""Cox's partial likelihood, with right censoring, ties and strata."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri_exp

from maxboot.likelihoods.base import MAX_EXPONENT, Expansion, Likelihood
from maxboot.likelihoods.risk_sets import RiskSets, Ties
from maxboot.utils.types import Floats, Ints, Mask


@dataclass(frozen=True)
class CoxLikelihood(Likelihood):
    """Proportional hazards, with a baseline hazard for each stratum."""

    model_name = "Cox regression"
    ratio_name = "hazard ratio"
    event_name = "events"
    has_intercept = False
    has_random_information = True

    time: Floats
    event: Mask
    strata: Ints
    offset: Floats
    ties: Ties = "efron"

    @cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets.from_times(self.time, self.event, self.strata, self.ties)

    @property
    def event_count(self) -> int:
        """The number of events, less those with no other row at risk."""
        at_risk = self.risk_sets.sum_at_risk(np.ones(len(self.time)))
        return int(np.count_nonzero(at_risk > 1))

    @property
    def null_intercept(self) -> float:
        return 0.0

    def select_rows(self, rows: Mask) -> Self:
        fields = self.time[rows], self.event[rows], self.strata[rows], self.offset[rows]
        return type(self)(*fields, self.ties)

    def expand_loss(self, predictor: Floats) -> Expansion:
        log_risk = predictor + self.offset
        log_risk = np.maximum(log_risk - log_risk.max(axis=-1, keepdims=True), -2 * MAX_EXPONENT)
        risk = np.exp(log_risk)
        totals = self.risk_sets.sum_at_risk(risk)
        loss = np.log(totals).sum(axis=-1) - log_risk @ self.event.astype(float)
        hazard = risk * self.risk_sets.sum_over_events(1 / totals)
        return _CoxExpansion(loss, self.event - hazard, hazard, self.risk_sets, risk, totals)

    def compute_design_weights(self, predictor: Floats) -> Floats:
        """Return the probability of an event, as if all rows were followed equally long.

        The curvature itself depends on each row's time, so a regression weighted by it selects
        the columns that are correlated with the residuals, which inflates strong effects.
        """
        log_risk = predictor + self.offset

        def compute_probabilities(log_baseline: float) -> Floats:
            return np.asarray(-np.expm1(-np.exp((log_risk + log_baseline).clip(max=MAX_EXPONENT))))

        count, margin = self.event.sum() - 0.5, np.log(len(log_risk)) + 1
        bracket = -log_risk.max() - margin, -log_risk.min() + margin
        return compute_probabilities(
            brentq(lambda value: compute_probabilities(value).sum() - count, *bracket)
        )

    def compute_max_noncentrality(self, predictor: Floats) -> float:
        # Rows then fail in decreasing order of the covariate. One that fails at cumulative hazard
        # H is at its quantile exp(-H), and the rows at risk are a normal sample truncated there.
        hazard = self.expand_loss(predictor).curvature[self.event]
        quantiles = ndtri_exp(-hazard)
        excess = quantiles + np.exp(hazard - 0.5 * quantiles**2) / np.sqrt(2 * np.pi)
        return float(excess.sum() ** 2 / len(hazard))


@dataclass(frozen=True)
class _CoxExpansion(Expansion):
    """The residuals are martingale residuals, and the curvature is the cumulative hazard."""

    risk_sets: RiskSets
    risk: Floats
    totals: Floats

    def multiply_hessian(self, directions: Floats) -> Floats:
        return self.curvature * directions - self._integrate_hazard(
            self._average_at_risk(directions)
        )

    def compute_scores(self, directions: Floats) -> Floats:
        rows = self.risk_sets.event_rows
        means = self.risk_sets.average_ties(self._average_at_risk(directions))
        scores = -self.multiply_hessian(directions)
        scores[..., rows] += directions[..., rows] - means
        return scores

    def compute_leverage(self, basis: Floats) -> Floats:
        return np.zeros(basis.shape[1])  # The sandwich of Lin and Wei has no such correction.

    def compute_adjustments(self, directions: Floats) -> Floats:
        squares, means = np.square(directions), self._average_at_risk(directions)
        constant = self._integrate_hazard(2 * means**2 - self._average_at_risk(squares))
        return 0.5 * (self.curvature * squares + constant) - directions * self._integrate_hazard(
            means
        )

    def _average_at_risk(self, values: Floats) -> Floats:
        """Return the risk-weighted mean of ``values`` in each event's risk set."""
        return self.risk_sets.sum_at_risk(self.risk * values) / self.totals

    def _integrate_hazard(self, values: Floats) -> Floats:
        """Integrate ``values``, one for each event, against each row's cumulative hazard."""
        return self.risk * self.risk_sets.sum_over_events(values / self.totals)
