"""The notes and the methods paragraph of a fitted curve."""

from typing import Any

import numpy as np

from maxboot.selection.result import Selection
from maxboot.smoothing.estimator import BandEstimator
from maxboot.smoothing.sample import Sample
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Floats

MIN_NOTED_EVIDENCE = 6.0
"""An adjustment gets a note if its gain in deviance is this far past its threshold."""


def make_fit_notes(sample: Sample, estimator: BandEstimator, is_exhausted: bool) -> list[str]:
    """``is_exhausted`` is whether the basis was too small to undersmooth the fit."""
    notes = []
    if is_exhausted:
        notes.append(
            "The fit is nearly as flexible as the data and the basis allow. If y has finer detail, "
            "the band may miss it."
        )
    if sample.arma is not None and sample.arma.evidence > MIN_NOTED_EVIDENCE:
        notes.append(
            f"The noise is serially correlated ({sample.arma.describe_model()}), and the fit and "
            "the band allow for it. If that variation is signal, pass block_length=1."
        )
    if locations := _format_locations(sample, estimator, MIN_NOTED_EVIDENCE):
        notes.append(
            f"The band is wider near {sample.axes[0].name} = {locations}, where the data suggest "
            "a jump or a narrow peak."
        )
    return notes


def make_basis_notes(sample: Sample, kind: str, fitted: Floats, spline_fitted: Floats) -> list[str]:
    error, spline_error = np.std(sample.y - fitted), np.std(sample.y - spline_fitted)
    if error > 1.2 * spline_error + 0.01 * np.std(sample.y):
        return [f'basis={kind!r} fits these data poorly; basis="spline" does far better.']
    return []


def label_notes(notes: list[str], label: Any) -> tuple[str, ...]:
    return tuple(note if label is None else f"Group {label}: {note}" for note in notes)


def describe_method(
    fits: dict[Any, tuple[Selection, Sample, BandEstimator]],
    *,
    is_local: bool,
    n_controls: int,
    has_blocks: bool,
    n_resamples: int,
) -> str:
    sentences = []
    if n_controls:
        sentences.append(
            f"The response was adjusted linearly for {format_count(n_controls, 'control')} (a "
            "partially linear model), and the band includes the error of that adjustment."
        )
    if has_blocks:
        sentences.append("Blocks of consecutive rows were treated as clusters.")
    if is_local:
        sentences.append("The penalty's weight along the curve was set by pointwise choices.")
    first_label, (selection, _, _) = next(iter(fits.items()))
    if len(fits) > 1:
        sentences.append(f"Each group's smoothness was chosen separately, as for {first_label}.")
    sentences += [
        selection.method,
        "The simultaneous band surrounds an undersmoothed, bias-corrected spline. Its width is the "
        f"wild bootstrap quantile ({n_resamples:,} resamples) of the largest standardized error"
        f"{' over all groups' if len(fits) > 1 else ''}, with Satterthwaite's correction for the "
        "estimated variance.",
    ]
    for label, (selection, sample, estimator) in fits.items():
        group = "" if label is None else f" of group {label}"
        if selection._is_overridden:
            sentences.append(
                f"The chosen fit{group} lay outside its 95% band, and was replaced by the model "
                f"with {selection.family.labels[selection.index]}."
            )
        if sample.arma is not None:
            sentences.append(
                f"The noise{group} was modeled as {sample.arma.describe_model()}, and its "
                "innovations were resampled."
            )
        if locations := _format_locations(sample, estimator):
            sentences.append(
                f"The band{group} was widened by the bias that a jump or peak near {locations} "
                "would cause."
            )
    return " ".join(sentences)


def _format_locations(sample: Sample, estimator: BandEstimator, min_excess: float = 0) -> str:
    terms = [term for term in estimator.irregularities if term.excess_gain > min_excess]
    centers = sorted(sum(term.zone) / 2 for term in terms)
    return format_list(dict.fromkeys(sample.axes[0].format_value(x, 4) for x in centers))
