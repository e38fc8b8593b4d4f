"""The methods paragraph and the notes of `changepoints`."""

import json
import math
from collections.abc import Mapping

from maxboot.segmentation import constants
from maxboot.segmentation.analysis import Analysis, SeriesFit
from maxboot.segmentation.diagnostics import Misfit
from maxboot.segmentation.inputs import SeriesTable, compute_min_rows, has_uneven_times
from maxboot.utils.errors import Caveat
from maxboot.utils.formatting import format_count

CONTRASTS = {
    "mean": "differences between adjacent means",
    "trend": "second differences of three adjacent means",
    "variance": "differences between adjacent means of the absolute deviations from a fitted mean",
}


def describe_method(analysis: Analysis, *, has_bonferroni_scales: bool) -> str:
    """Return the methods paragraph."""
    season = ""
    if analysis.period:
        season = f"Additive seasonal effects of period {analysis.period} were removed. "
    weights = analysis.resampler.describe_weights()
    if has_bonferroni_scales:
        weights += ", shared by consecutive rows, and by Bonferroni's bound for the finest widths"
    return (
        f"{season}Each series was winsorized around a running median and whitened by an "
        "autoregression, chosen jointly with a pilot segmentation by penalized likelihood. "
        f"Self-normalized {CONTRASTS[analysis.model]} were scanned over a geometric grid of window "
        "widths. Critical values were calibrated jointly over widths, positions and series, at "
        f"level {analysis.level:g}, by a wild bootstrap with {weights}. The narrowest significant "
        "windows are the intervals; each change was located within its interval by least squares."
    )


def suggest_options(analysis: Analysis, misfit: Misfit | None) -> dict[str, object]:
    """Return the keywords that model ``misfit``. Each is valid and changes the analysis."""
    options: dict[str, object] = {}
    if misfit and misfit.has_trend:
        options["model"] = "trend"
    if misfit and misfit.period:
        period = math.lcm(misfit.period, analysis.period or 1)
        has_enough_rows = len(analysis.rows) >= compute_min_rows(analysis.level, period)
        if period != analysis.period and has_enough_rows:
            options["period"] = period
    return options


def make_notes(
    analysis: Analysis,
    table: SeriesTable,
    fits: list[SeriesFit],
    misfit: Misfit | None,
    suggested_options: Mapping[str, object],
) -> tuple[str, ...]:
    """Return the caveats on the model, and a note on extreme outliers."""
    notes: list[str] = []
    subject = "The series"
    if misfit and len(fits) > 1:
        subject = f"Series {str(table.names[misfit.series_index])!r}"
    if misfit and suggested_options:
        terms = {"model": "a trend", "period": f"a cycle of {misfit.period} rows"}
        options = (f"{key}={json.dumps(value)}" for key, value in suggested_options.items())
        notes.append(
            Caveat(
                f"{subject} has {' and '.join(terms[key] for key in suggested_options)} that the "
                "model lacks, so changes may be spurious or missed. "
                f"Rerun with {', '.join(options)}."
            )
        )
    elif any(fit.whitener.persistence > constants.MAX_PERSISTENCE for fit in fits):
        notes.append(
            Caveat(
                "A series is very persistent, like a random walk, a curved trend or a growing "
                "season, so only large changes can be detected. Analyze its differences, or its "
                "logarithms if the amplitude grows with the level."
            )
        )
    cycle = misfit.period if misfit and "period" not in suggested_options else None
    if cycle and (analysis.period or 1) % cycle:
        notes.append(
            Caveat(
                f"{subject} has periodic variation that the model lacks, so changes may be "
                "spurious or missed, and it has too few rows to fit that cycle. If a season grows "
                "with the level, analyze logarithms."
            )
        )
    if (analysis.period or analysis.degree) and has_uneven_times(table.labels, analysis.period):
        notes.append(
            Caveat(
                "The times are unevenly spaced, but a trend and a season count rows. Give each "
                'skipped time a row of missing values, and pass nan_policy="omit".'
            )
        )
    widest_step = len(table.rows) // 16 + 1
    outlier_count = sum(
        int((fit.outliers.get_restored_excess(widest_step) != fit.outliers.excess).sum())
        for fit in fits
    )
    if outlier_count:
        notes.append(
            f"The tests winsorized {format_count(outlier_count, 'extreme outlier')}. The "
            "estimates for the segments use the original values."
        )
    return tuple(notes)
