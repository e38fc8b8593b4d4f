"""Rows that a label or the layout distinguishes from the data, and that may be summaries."""

import numpy as np
import pandas as pd

from maxboot.cli.readers.cells import Kind
from maxboot.cli.readers.table import Table
from maxboot.utils.types import Floats, Ints, Mask

MAX_MARKED_ROWS, MIN_IDENTIFIERS = 200, 10

_TOTAL = (
    r"(?i)\W*((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|median|std\.? ?dev\.?)\W*"
    r"|__(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)"  # From HTSeq.
)
_STATISTIC = r"(?i)\b((sub)?total|sum|mean|average|avg|median|sd|std|sem?|min|max|n|count)\b"

type Labels = list[tuple[Ints, pd.Index]]
"""The codes and levels of the first text columns."""


def encode_labels(table: Table) -> Labels:
    has_words = ((table.kinds == Kind.WORD) | (table.kinds == Kind.DATE)).any(axis=0)
    columns = [table.cells.iloc[:, index] for index in np.flatnonzero(has_words)[:4]]
    if table.index.dtype == "str":
        columns.append(table.index.to_series())
    return [column.astype("str").fillna("").factorize() for column in columns]


def _find_irregular_labels(codes: Ints, levels: pd.Index) -> Mask:
    """Find the rows whose label has a rare pattern, as LOD has among m0, m1, ..."""
    patterns = levels.str.replace(r"[0-9]+", "9", regex=True).factorize()[0][codes]
    counts = np.bincount(patterns)
    return np.asarray(counts[patterns] < min(counts.max(), len(codes) / 4))


def find_atypical_footer(values: Floats, labels: Labels) -> Mask:
    """Find last rows that break the identifiers' pattern, and are extreme or name a statistic."""
    is_atypical = np.zeros(len(values), bool)
    for codes, levels in labels:
        is_irregular = _find_irregular_labels(codes, levels)
        in_footer = select_trailing(is_irregular)
        is_identifier = len(np.unique(codes[~is_irregular])) >= MIN_IDENTIFIERS
        if is_identifier and in_footer.any() and np.array_equal(in_footer, is_irregular):
            body = values[~in_footer]
            is_extreme = (values < np.fmin.reduce(body)) | (values > np.fmax.reduce(body))
            is_outlier = 2 * is_extreme.sum(axis=1) > np.isfinite(values).sum(axis=1)
            is_statistic = np.asarray(levels.str.count(_STATISTIC) > 0)[codes]
            is_atypical |= in_footer & (is_outlier | is_statistic)
    return is_atypical


def mark_rows(table: Table, labels: Labels) -> tuple[Mask, Mask]:
    """Return the rows that the layout or a label distinguishes, and those labeled as totals."""
    n_rows = len(table.index)
    criteria, is_total = [table.kinds[:, 0] == Kind.MISSING], np.zeros(n_rows, bool)
    if table.index.dtype != "str":  # The rows below the last empty line.
        criteria.append(select_trailing(np.r_[np.diff(table.index) == 1, True]))
    for codes, levels in labels:
        is_total |= (np.asarray(levels.str.fullmatch(_TOTAL)) & (np.bincount(codes) == 1))[codes]
        criteria.append(_find_irregular_labels(codes, levels))
        criteria.append(np.asarray(levels.str.count(_STATISTIC) > 0)[codes])
    is_marked = is_total.copy()
    for criterion in criteria:
        if (is_marked | criterion).sum() <= min(n_rows / 2, MAX_MARKED_ROWS):
            is_marked |= criterion
    return is_marked, is_total


def select_trailing(mask: Mask) -> Mask:
    return np.logical_and.accumulate(mask[::-1])[::-1].copy()
