"""The methods paragraph and the notes of a linear model's result."""

import numpy as np

from maxboot.core.resampling.resampler import Resampler
from maxboot.linear_model.estimation import ObservedTests
from maxboot.linear_model.fixed_design import FixedDesignBootstrap
from maxboot.linear_model.outcomes import Outcomes
from maxboot.linear_model.pairs import PairsBootstrap
from maxboot.linear_model.support import MIN_SUPPORT, count_effective_units
from maxboot.utils.errors import Caveat
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Names

MIN_SYMMETRIC_UNITS = 30
"""With fewer effective units, an estimate retains much of the noise's skewness."""


def describe_method(
    outcomes: Outcomes,
    observed: ObservedTests,
    scheme: PairsBootstrap | FixedDesignBootstrap,
    resampler: Resampler,
    unit_noun: str,
) -> str:
    """State what was estimated and resampled. `build_inference` adds the calibration."""
    design, model = outcomes.design, outcomes.design.model
    is_weighted = model.sample_weight is not None or outcomes.denominator is not None
    kind = "outcome" if outcomes.denominator is None else "ratio of sums"
    fit = (
        f"Each {kind} was fitted by {'weighted ' if is_weighted else ''}least squares on "
        f"{format_count(len(design.rows), 'row')}"
    )
    if design.absorber is not None:
        fit += f", with {format_count(design.absorber.rank, 'absorbed fixed effect')}"
    covariance = f"{model.std_error} sandwich covariances"
    if model.clusters:
        counts = " and ".join(format_count(int(c.max()) + 1, unit_noun) for c in model.clusters)
        covariance = f"CR{model.std_error[-1]} sandwich covariances over {counts}"
    if len(model.clusters) == 2:
        covariance += " (the most conservative of the two-way and both one-way estimates)"
    statistics = "Wald F statistics" if model.is_joint else "The t statistics"
    sentences = [f"{fit}.", f"{statistics} used {covariance}."]

    is_tested = ~observed.reasons.astype(bool)
    is_referred = is_tested & ~np.isnan(observed.dof)
    if (is_tested & ~is_referred).any():
        sentences.append(_describe_scheme(scheme, resampler, unit_noun, len(model.tests) == 1))
    if jackknife_count := int(np.sum(is_tested & observed.uses_jackknife)):
        sentences.append(
            f"For {format_count(jackknife_count, 'estimate')} dominated by a few {unit_noun}s, the "
            "observed statistic used the jackknife (CR3) variance where that was larger."
        )
    if is_referred.any():
        sentences.append(
            f"For {format_count(int(is_referred.sum()), 'estimate')} with few units or events, "
            "Student's t replaced the bootstrap, with the classical variance as a lower bound if "
            "the events were rare or the units fewer than 5."
        )
    return " ".join(sentences)


def make_notes(outcomes: Outcomes, observed: ObservedTests, names: Names) -> list[str]:
    notes: list[str] = []
    is_tested = ~observed.reasons.astype(bool)
    missing_counts = len(outcomes.design.rows) - observed.n_rows[:, 0]
    if missing_counts.any():
        cause = "missing" if outcomes.denominator is None else "missing or 0 / 0"
        notes.append(
            f"Omitted {format_count(int(missing_counts.sum()), f'{cause} cell')} in "
            f"{format_count(int(np.sum(missing_counts > 0)), 'outcome')}; see n_rows."
        )
    if (has_small_support := (is_tested & observed.has_small_support).ravel()).any():
        notes.append(
            Caveat(
                f"Fewer than {MIN_SUPPORT} rows or clusters determine "
                f"{format_list(names[has_small_support])}. Conservative t tests replace the "
                "bootstrap there; they assume that the noise is not strongly skewed."
            )
        )
    return notes


def make_wild_caveat(outcomes: Outcomes) -> list[str]:
    """Return a caveat if the wild bootstrap, chosen automatically, is at risk from skewness.

    The risk grows with the number of outcomes, which moves the critical value into the tails.
    """
    design = outcomes.design
    effective_units = count_effective_units(design, design.model.units[design.rows])
    if outcomes.count == 1 or effective_units.min() >= MIN_SYMMETRIC_UNITS:
        return []
    return [
        Caveat(
            "The design has too many coefficients for the pairs bootstrap. The wild bootstrap "
            "that replaces it assumes that the noise is not strongly skewed."
        )
    ]


def _describe_scheme(
    scheme: PairsBootstrap | FixedDesignBootstrap,
    resampler: Resampler,
    unit_noun: str,
    is_null_imposed: bool,
) -> str:
    resamples = resampler.describe_weights(unit_noun)
    if isinstance(scheme, PairsBootstrap):
        case_weights = scheme.case_weights
        sentence = f"The pairs bootstrap refitted the contrasts on {resamples}"
        if len(case_weights.stratum_sizes) > 1:
            sentence += f", within {len(case_weights.stratum_sizes)} strata of the tested factors"
        if case_weights.n_units < resampler.weights.n_units:
            sentence += f", merged at random into {case_weights.n_units:,} groups"
        if case_weights.skew_fraction < 1:
            sentence += (
                f". Random sign flips scaled the residuals' skewness by "
                f"{case_weights.skew_fraction:.2f}, the part that replicated between half-samples"
            )
        return f"{sentence}."
    residuals = f"the {'null' if is_null_imposed else 'full'} model's residuals"
    if scheme.weights.distribution == "permutation":
        return f"The model was refitted on {resamples} of {residuals}."
    return f"The wild bootstrap refitted the model on {resamples}, applied to {residuals}."
