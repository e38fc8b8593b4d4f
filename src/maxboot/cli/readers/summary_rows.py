"""Totals, means and footnotes among the rows of a table.

A row is a summary if its values equal a statistic of other rows, to the printed precision. Its
odds are a likelihood ratio against chance agreement, times prior odds that are higher if a label
or an empty line marks the row.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from maxboot.cli.readers.cells import Kind
from maxboot.cli.readers.row_labels import (
    MAX_MARKED_ROWS,
    Labels,
    encode_labels,
    find_atypical_footer,
    mark_rows,
    select_trailing,
)
from maxboot.cli.readers.table import Table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Floats, Ints, Mask

MAX_COLUMNS, MAX_CELLS, MAX_GROUPS, SAMPLE_ROWS, EDGE_ROWS = 20, 10**6, 10, 300, 10
MARKED_ODDS, UNMARKED_ODDS, AMBIGUOUS_ODDS, CERTAIN_ODDS = 0.3, 1e-4, 10, 100
MISMATCH_PROBABILITY = 0.05
MAX_ORDER_STATISTIC_RATIO = 50
"""Data rows often equal a count, minimum, median or maximum, so these are never conclusive."""


def remove_summary_rows(table: Table, policy: str | None, *, has_variables: bool = False) -> Table:
    """Drop summary rows. ``policy`` is the value of --summary-rows.

    With ``has_variables``, each row is a variable, which may have any name and scale.
    """
    n_rows, noun = len(table.index), table.origin.row_noun
    if policy == "keep" or n_rows < 4:
        return table
    is_footnote = (table.kinds[:, 0] == Kind.WORD) & ~table.kinds[:, 1:].any(axis=1)
    is_footnote &= len(table.names) > 1
    columns = np.flatnonzero(2 * (table.kinds >= Kind.NUMBER).sum(axis=0) > n_rows)
    columns = columns[: np.clip(MAX_CELLS // n_rows, 2, MAX_COLUMNS)]
    values, labels = table.values[:, columns], encode_labels(table)
    is_marked, is_total = mark_rows(table, labels)
    odds, is_marked = _compute_odds(values, is_marked)
    odds = np.fmax(odds, _compute_group_odds(values, is_marked, labels))
    is_summary = odds >= CERTAIN_ODDS
    is_summary[0] |= is_total[0]
    in_footer = select_trailing(is_summary | is_marked | is_footnote)
    is_dropped = is_summary | (in_footer & (is_total | is_footnote))
    # Weak evidence suffices in a run of marked rows that contains a summary.
    runs = np.cumsum(~(is_dropped | is_marked))
    is_dropped |= is_marked & (odds >= 1) & np.isin(runs, runs[is_summary | (in_footer & is_total)])
    # Inside the table, each of many rows had the opportunity to match.
    is_certain = in_footer | (runs == 0) | np.isin(runs, runs[odds >= 10 * CERTAIN_ODDS])
    is_doubtful, is_dropped = is_dropped & ~is_certain, is_dropped & is_certain
    is_ambiguous = is_doubtful | (np.cumsum(in_footer & (is_summary | is_total)) > 0)
    if not has_variables:
        is_ambiguous |= find_atypical_footer(values, labels)
    in_footer[[0, -1]] = True
    is_ambiguous = (is_ambiguous | (in_footer & (odds >= AMBIGUOUS_ODDS))) & ~is_dropped
    if is_ambiguous.any() and policy is None:
        raise InputError(
            f"{noun.capitalize()} {format_list(table.index[is_ambiguous])} may hold a summary of "
            "the other rows, such as a total or a mean.",
            hint="Remove it, or pass --summary-rows drop or --summary-rows keep.",
        )
    if not (is_dropped := is_dropped | is_ambiguous).any():
        return table
    note = f"Skipped as summaries or footnotes: {noun} {format_list(table.index[is_dropped])}."
    return replace(table.select(~is_dropped, slice(None)), notes=[*table.notes, note])


def _compute_group_odds(values: Floats, is_marked: Mask, labels: Labels) -> Floats:
    """Return the odds that each marked last row summarizes one level of a factor."""
    odds, in_footer = np.zeros(len(values)), select_trailing(is_marked)
    for codes, _ in labels if in_footer.any() else ():
        groups = np.unique(codes[~is_marked])
        for group in groups if 1 < len(groups) <= MAX_GROUPS else ():
            rows = in_footer | (~is_marked & (codes == group))
            ratios = _compute_likelihood_ratios(values[rows], in_footer[rows])
            odds[rows] = np.fmax(odds[rows], ratios * MARKED_ODDS / len(groups))
    return odds * in_footer


def _compute_odds(values: Floats, is_marked: Mask) -> tuple[Floats, Mask]:
    """Return each row's odds and the revised marks. A marked row is in no other row's statistic."""
    odds, was_marked = np.zeros(len(values)), is_marked
    is_footer, start = select_trailing(is_marked), len(values) - min(EDGE_ROWS, len(values) // 3)
    for _ in range(MAX_MARKED_ROWS):
        ratios = _compute_likelihood_ratios(values, is_marked)
        # A mark that many ordinary rows share is weak evidence.
        prior = MARKED_ODDS / (1 + (was_marked & (ratios < 10)).sum()) ** 2
        odds = np.fmax(odds, ratios * np.where(is_marked, prior, UNMARKED_ODDS))
        is_summary = odds >= CERTAIN_ODDS
        maximum = np.fmax.reduce(values[~is_marked & ~is_summary], axis=0, initial=-np.inf)
        is_outlier = (values > maximum).any(axis=1)  # Possibly a subtotal.
        revised = is_summary | is_footer | (is_marked & (is_outlier | (ratios >= 10)))
        if np.array_equal(revised, is_marked):
            # Below an unmarked mean, the rest of the footer is unmarked too.
            is_footer[start:] |= np.cumsum((is_summary & ~was_marked & ~is_outlier)[start:]) > 0
            if np.array_equal(revised := revised | is_footer, is_marked):
                break
        is_marked = revised
    return odds, is_marked


@np.errstate(all="ignore")
def _compute_likelihood_ratios(values: Floats, is_marked: Mask) -> Floats:
    n_rows, marked, unmarked = len(values), np.flatnonzero(is_marked), np.flatnonzero(~is_marked)
    is_present = np.asfortranarray(np.isfinite(values) & ~is_marked[:, None])
    data = np.asfortranarray(np.where(is_present, values, 0))
    sample = pd.DataFrame(np.where(is_present, values, np.nan)[_sample_rows(unmarked)])
    center = sample.median().to_numpy()
    scale = (sample - center).abs().mean().to_numpy()
    resolution = _get_resolution(sample.to_numpy()[:50]).min(axis=0, initial=1)

    @cache
    def compute_statistics(start: int, stop: int, is_complete: bool) -> Floats:
        total, count = data[start:stop].sum(axis=0), is_present[start:stop].sum(axis=0)
        statistics = [total, total / count]
        if is_complete:
            rows = np.sort(np.where(is_present[start:stop], data[start:stop], np.nan), axis=0)
            sd = np.sqrt(np.nansum((rows - total / count) ** 2, axis=0) / (count - 1))
            statistics += [sd, sd**2, sd / count**0.5, sd * (1 - 1 / count) ** 0.5]
            geometric_mean = np.exp(np.nansum(np.log(rows), axis=0) / count)
            statistics += [np.where((rows <= 0).any(axis=0), np.nan, geometric_mean), count]
            ranks = np.array([0 * count, (count - 1) // 2, count // 2, count - 1])
            minimum, lower, upper, maximum = np.take_along_axis(rows, ranks, axis=0)
            statistics += [minimum, (lower + upper) / 2, maximum]
        return np.where(count >= (2 if is_complete else 3), statistics, np.nan)

    def compute_ratio(row: int, start: int, stop: int) -> float:
        statistics = compute_statistics(start, stop, bool(is_marked[row]))
        tolerance = 0.51 * _get_resolution(values[row]) + 1e-9 * abs(statistics)
        # The sum may have been computed before the data were rounded.
        tolerance[0] += np.where(resolution < 1, resolution * (stop - start) ** 0.5, 0)
        is_match = abs(values[row] - statistics) <= tolerance
        is_filled = ~np.isnan(values[row])
        if 3 * is_match.any(axis=0).sum() < 2 * is_filled.sum():
            return 0.0
        block = unmarked[slice(*np.searchsorted(unmarked, [start, stop]))]
        frequency, bounds = np.zeros(statistics.shape), np.full(len(statistics), np.inf)
        for others in _sample_rows(block), _sample_rows(np.arange(n_rows)):
            is_tie = abs(values[others[others != row], None] - statistics) <= tolerance
            frequency = np.fmax(frequency, is_tie.sum(axis=0) / len(others))
            # Columns may be correlated, so the rows that match just as well bound the ratio.
            bounds = np.fmin(bounds, len(others) / (is_tie | ~is_match).all(axis=2).sum(axis=0))
        cauchy = 2 * tolerance / (np.pi * scale * (1 + ((statistics - center) / scale) ** 2))
        probability = np.clip(np.fmax(cauchy, frequency), 1e-9, 1)
        terms = np.where(is_match, 1 / probability, MISMATCH_PROBABILITY)
        terms = np.where(is_filled & (scale > 0), terms, 1)
        ratios = np.minimum(terms.prod(axis=1), bounds)
        ratios[3 * is_match.sum(axis=1) < 2 * is_filled.sum()] = 0
        ratios[7:] = np.minimum(ratios[7:], MAX_ORDER_STATISTIC_RATIO)
        # A row of totals often has sums in some columns and means in others.
        is_mixed = is_marked[row] and is_match[:2].any(axis=0)[is_filled].all()
        is_mixed &= is_match[:2].any(axis=1).all() and bounds[:2].max() == np.inf
        return float(max(ratios.max(), is_mixed * (terms[:2].max(axis=0) / 2).prod()))

    ratios = np.zeros(n_rows)
    largest = np.argsort(-np.nansum(abs(data) / scale, axis=1))[:EDGE_ROWS]
    for row in {0, *range(max(0, n_rows - EDGE_ROWS), n_rows), *largest, *marked}:
        # All rows; and those above and below, as far as the next marked row.
        blocks = {(0, n_rows if is_marked[row] else row)}
        for above in unmarked[: np.searchsorted(unmarked, row)][-1:]:
            blocks.add((marked[marked < above].max(initial=-1) + 1, above + 1))
        for below in unmarked[np.searchsorted(unmarked, row, "right") :][:1]:
            blocks.add((below, marked[marked > below].min(initial=n_rows)))
        ratios[row] = max((compute_ratio(row, *block) for block in blocks), default=0)
    return ratios


def _sample_rows(rows: Ints) -> Ints:
    return rows[:: len(rows) // SAMPLE_ROWS + 1]


def _get_resolution(values: Floats) -> Floats:
    """Return the unit of the last decimal place of each value; 1 for integers and NaN."""
    units = 10.0 ** -np.arange(10)
    scaled = np.nan_to_num(values)[..., None] / units
    is_exact = abs(scaled - scaled.round()) <= 1e-13 * abs(scaled)
    return np.where(is_exact.any(axis=-1), units[is_exact.argmax(axis=-1)], units[-1])
