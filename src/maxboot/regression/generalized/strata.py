"""The choice of a factor to condition on, such as the units of a short panel or matched sets."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from maxboot.likelihoods.base import Likelihood
from maxboot.regression.design import Design
from maxboot.regression.factors import MIN_LARGE_FACTOR_COLUMNS
from maxboot.regression.generalized.selection import MIN_EVENTS_PER_TERM
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MIN_EVENTS_PER_LEVEL = 10
"""Fitting an intercept for every ``k`` events inflates log odds and hazard ratios by O(1 / k)."""


class StratumExclusion(StrEnum):
    CONDITIONED = "it is constant within the levels of the factor that was conditioned on"


@dataclass(frozen=True)
class Strata:
    codes: Ints  # 0, 1, ... for each row
    first_name: str  # of the factor's columns


def list_large_factors(design: Design) -> list[Ints]:
    """Return the indices among the kept columns of each factor, the largest first."""
    declared = [design.X.locate(columns) for columns in design.predictors.terms.values()]
    declared = [columns for columns in declared if len(columns) > 1]
    excluded = np.concatenate([np.empty(0, np.intp), *declared])
    detected = [np.setdiff1d(columns, excluded) for columns in design.factors]
    factors = [columns for columns in declared + detected if len(columns)]
    if len(detected) > 1:
        # A treatment indicator next to the units' indicators can split them into two factors.
        merged = _find_disjoint_indicators(design.X.columns, np.concatenate(detected))
        if len(merged) > max(map(len, detected)):
            factors = [merged, *(np.setdiff1d(columns, merged) for columns in factors)]
    large = [columns for columns in factors if len(columns) >= MIN_LARGE_FACTOR_COLUMNS]
    return sorted(large, key=len, reverse=True)


def choose_strata(design: Design, likelihood: Likelihood) -> Strata | None:
    """Return the levels of the largest factor if there are too few events to fit them."""
    if not (factors := list_large_factors(design)):
        return None
    unpenalized = np.union1d(design.controls, np.concatenate(factors))
    required = MIN_EVENTS_PER_TERM * len(unpenalized)
    if not likelihood.has_dispersion:
        required = max(required, MIN_EVENTS_PER_LEVEL * len(factors[0]))
    if likelihood.event_count >= required:
        return None
    X = design.X
    codes = np.unique(X.columns[factors[0]].round(7), axis=1, return_inverse=True)[1]
    return Strata(codes.ravel(), str(X.names[X.kept[factors[0][0]]]))


def choose_controls(design: Design, likelihood: Likelihood) -> Ints:
    """Return the columns to leave unpenalized: small factors only if there are enough events."""
    factors = list_large_factors(design)
    required = np.unique(np.concatenate([design.X.locate(design.requested_controls), *factors]))
    if factors and len(required) > likelihood.event_count / 2:
        name = design.X.names[design.X.kept[factors[0][0]]]
        raise InputError(
            f"The factor with the column {name!r} has too many levels for "
            f"{likelihood.event_count} {likelihood.event_name}. Only one factor can be "
            "conditioned on, and penalizing another would bias the estimates.",
            parameter="X",
            hint='Merge its levels, drop it, or use family="gaussian" with absorb.',
        )
    controls = np.union1d(required, design.controls)
    return controls if likelihood.event_count >= MIN_EVENTS_PER_TERM * len(controls) else required


def _find_disjoint_indicators(columns: Floats, candidates: Ints) -> Ints:
    """Return two-valued ``candidates`` that share no row, preferring those with few rows."""
    values = columns[candidates]
    is_member = values == values.max(axis=1, keepdims=True)
    is_binary = (is_member | (values == values.min(axis=1, keepdims=True))).all(axis=1)
    is_covered, chosen = np.zeros(columns.shape[1], bool), []
    for index in np.argsort(is_member.sum(axis=1), kind="stable"):
        if is_binary[index] and not (is_covered & is_member[index]).any():
            is_covered |= is_member[index]
            chosen.append(candidates[index])
    return np.sort(np.array(chosen, np.intp))
