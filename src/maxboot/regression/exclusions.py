"""Columns whose coefficient can't be estimated or can't be given a standard error."""

from enum import StrEnum

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.linalg.rows import sum_by_group
from maxboot.regression.nodewise import Collinear, Score
from maxboot.regression.standardize import StandardizedColumns
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Ints

MIN_VARYING_CLUSTERS = 4
COLLINEAR_HINT = "Drop or average such columns, or test each marginally with screen."


class CoefficientExclusion(StrEnum):
    COLLINEAR = "collinear with"
    SINGLE_ROW = "varies in one row only, so its noise can't be measured"
    SINGLE_CLUSTER = "varies in one cluster only, so its noise can't be measured"
    FEW_CLUSTERS = (
        f"varies in fewer than {MIN_VARYING_CLUSTERS} clusters, too few to measure its noise"
    )


def find_collinear_columns(
    X: StandardizedColumns, scores: dict[int, Score]
) -> dict[int, Exclusion]:
    """Exclude every member of each collinear group. Keys are indices among the kept columns."""
    exclusions = {}
    for column, score in scores.items():
        if isinstance(score, Collinear):
            group = np.union1d(score.others, column)
            for member in group.tolist():
                others = format_list(X.names[X.kept[group[group != member]]])
                reason = CoefficientExclusion.COLLINEAR
                exclusions[member] = Exclusion(reason, others, COLLINEAR_HINT)
    return exclusions


def find_single_unit_columns(
    X: StandardizedColumns, columns: Ints, clusters: Ints | None
) -> dict[int, Exclusion]:
    """Exclude the ``columns`` that are constant outside one row, or outside a few clusters."""
    units = np.arange(X.columns.shape[1]) if clusters is None else clusters
    max_count = 1 if clusters is None else MIN_VARYING_CLUSTERS - 1
    rows = np.unique(units, return_index=True)[1][: 2 * max_count + 1]  # Most hold the mode.
    exclusions: dict[int, Exclusion] = {}
    for chunk in make_slices(len(columns), get_chunk_size(64 * len(units))):
        values = X.columns[columns[chunk]]
        differs = values != np.median(values[:, rows], axis=1, keepdims=True)
        if clusters is not None:
            differs = sum_by_group(differs.T, clusters).T > 0
        counts = differs.sum(axis=1)
        for column, count in zip(
            columns[chunk][counts <= max_count], counts[counts <= max_count], strict=True
        ):
            if clusters is None:
                exclusions[int(column)] = Exclusion(CoefficientExclusion.SINGLE_ROW)
            elif count == 1:
                exclusions[int(column)] = Exclusion(CoefficientExclusion.SINGLE_CLUSTER)
            else:
                exclusions[int(column)] = Exclusion(CoefficientExclusion.FEW_CLUSTERS)
    return exclusions
