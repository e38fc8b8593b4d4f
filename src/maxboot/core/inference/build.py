"""Construction of an `Inference` from a method's estimates and replicates."""

import numpy as np

from maxboot.core.inference.double_bootstrap import Refinement
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.groups import GuardFactory, HypothesisGroups
from maxboot.core.inference.holm_family import HolmFamily, NormalTests
from maxboot.core.inference.inference import Inference
from maxboot.core.inference.max_family import MaxFamily
from maxboot.core.resampling.replicates import Replicates
from maxboot.core.resampling.resampler import Resampler
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Alternative, Ints

NOTABLE_TAIL_RATIO = 1.5


def build_inference(
    estimates: Estimates,
    replicates: Replicates | None,
    resampler: Resampler,
    *,
    alternative: Alternative = "two-sided",
    noun: str,
    method: str,
    notes: tuple[str, ...] = (),
    exact: HolmFamily | None = None,
    unstable: Ints | None = None,
    unstable_replicates: Replicates | None = None,
    refinement: Refinement | None = None,
    make_guard: GuardFactory | None = None,
) -> Inference:
    """Calibrate by the bootstrap maximum or, without ``replicates``, by the normal limit.

    The columns of ``exact`` have marginal tests instead. The ``unstable`` columns, whose
    replicates have far heavier tails, get a maximum of their own, without ``refinement``, from
    ``unstable_replicates`` if those differ. A sentence on the calibration is added to ``method``.
    """
    columns = estimates.usable
    exclusions = [
        (estimates.names[index], why) for index, why in sorted(estimates.excluded.items())
    ]
    if not len(columns):
        reasons = "; ".join(f"{name}: {exclusion}" for name, exclusion in exclusions[:3])
        hints = (exclusion.hint for _, exclusion in exclusions)
        raise InputError(
            f"No column can be analyzed ({reasons}).", hint=next(filter(None, hints), None)
        )

    families: list[MaxFamily | HolmFamily] = []
    if exact is not None and len(exact.columns):
        families.append(exact)
        columns = np.setdiff1d(columns, exact.columns, assume_unique=True)
    _check_finite(estimates, columns)
    if len(columns) and replicates is None:
        families.insert(0, HolmFamily(NormalTests(estimates), alternative, columns))
    elif len(columns) and replicates is not None:
        unstable = np.empty(0, np.intp) if unstable is None else unstable
        main = np.setdiff1d(columns, unstable, assume_unique=True)
        groups = (main, replicates, refinement), (unstable, unstable_replicates or replicates, None)
        families[:0] = [
            MaxFamily.from_replicates(estimates, own, group, alternative, resampler, own_refinement)
            for group, own, own_refinement in groups
            if len(group)
        ]
    return Inference(
        method=f"{method} {_describe_calibration(families, alternative)}".strip(),
        seed=resampler.weights.seed,
        notes=notes + _describe_unequal_tails(families[0]),
        excluded={name: str(exclusion) for name, exclusion in exclusions},
        alternative=alternative,
        noun=noun,
        _estimates=estimates,
        _groups=HypothesisGroups.from_families(tuple(families), len(estimates.names), make_guard),
    )


def _check_finite(estimates: Estimates, columns: Ints) -> None:
    """Refuse overflowed values, which would otherwise compare as extreme."""
    is_invalid = ~np.isfinite(estimates.estimate[columns]) | np.isnan(estimates.statistic[columns])
    if is_invalid.any():
        raise InputError(
            f"The statistic of {format_list(estimates.names[columns[is_invalid]])} is undefined.",
            hint="Rescale the data, and check them for a code that stands for missing values.",
        )


def _describe_unequal_tails(main: MaxFamily | HolmFamily) -> tuple[str, ...]:
    if not isinstance(main, MaxFamily) or not main.orientation.is_equal_tailed:
        return ()
    (lower,), (upper,) = main.get_critical_values(0.95)
    if max(-lower, upper) <= NOTABLE_TAIL_RATIO * min(-lower, upper):
        return ()
    return (
        f"The statistics are skewed: over all columns the 95% critical values are {lower:.3g} and "
        f"{upper:.3g}, so {'negative' if -lower > upper else 'positive'} effects are harder to "
        "detect.",
    )


def _describe_calibration(families: list[MaxFamily | HolmFamily], alternative: Alternative) -> str:
    main = families[0]
    sides = "two-sided" if alternative == "two-sided" else f"one-sided ({alternative})"
    if isinstance(main, HolmFamily):
        return (
            f"Tests were {sides}, with Holm's adjusted p-values, Bonferroni's simultaneous "
            "intervals and Benjamini-Hochberg q-values."
        )
    text = (
        f"Tests were {sides}. Simultaneous intervals used the bootstrap distribution of the "
        "maximum statistic"
    )
    if main.orientation.is_equal_tailed:
        text += ", with a critical value for each tail"
    text += ", and adjusted p-values the Westfall-Young step-down."
    if main.orientation.quantile_map and main.orientation.quantile_map.is_double:
        nested_count = main.pooled.upper.total // len(main.columns)
        text += (
            f" The fast double bootstrap corrected the replicates, from {nested_count:,} "
            "second-level resamples."
        )
    if len(families) > 1:
        text += (
            f" The columns formed {len(families)} families, which shared the error rate by "
            "Bonferroni's inequality."
        )
    return text + " Two-stage Benjamini-Hochberg q-values used the replicates of all columns."
