"""The number of units that a contrast depends on, where it is too small for a bootstrap."""

from itertools import combinations

import numpy as np

from maxboot.linalg.rows import sum_by_group
from maxboot.linear_model.least_squares import LeastSquares
from maxboot.utils.types import Floats, Ints

MIN_SUPPORT = 5
"""A resample of fewer units too often repeats a single one, and then has no variance."""
MIN_UNITS = 6
MAX_VARIANCE_INFLATION = 50.0
"""A contrast depends on the units whose deletion multiplies its variance by more than this."""
CANDIDATE_COUNT = 2 * (MIN_SUPPORT - 1)
MIN_CANDIDATE_FRACTION = 0.4
"""The search is skipped if the candidate units hold less of a contrast's squared loadings."""

_SUBSETS = {
    size: np.array(list(combinations(range(CANDIDATE_COUNT), size)))
    for size in range(1, MIN_SUPPORT)
}


def count_support(design: LeastSquares) -> Ints:
    """Return the fewest units whose deletion loses each contrast, or `MIN_SUPPORT` if more."""
    model = design.model
    support = np.full(len(model.contrasts), MIN_SUPPORT)
    is_involved = model.contrasts[:, model.indicator_columns] != 0
    is_tested = is_involved.any(axis=0)
    indicators = model.X[np.ix_(design.rows, model.indicator_columns[is_tested])]
    for codes in model.clusters or (model.units,):
        units = codes[design.rows]
        level_sizes = np.count_nonzero(sum_by_group(indicators, units), axis=0)
        sizes = np.where(is_involved[:, is_tested], level_sizes, MIN_SUPPORT)
        support = np.minimum(support, sizes.min(axis=1, initial=MIN_SUPPORT))
        if (n_units := np.count_nonzero(np.bincount(units))) < MIN_UNITS:
            support = support.clip(max=min(n_units, MIN_SUPPORT - 1))
        for index, loading in enumerate(design.loadings.T):
            support[index] = min(support[index], _search_deletions(design, loading, units))
    return support


def count_effective_units(design: LeastSquares, units: Ints) -> Floats:
    """Return each contrast's number of equally informative ``units`` (Kish's formula)."""
    fractions = sum_by_group(design.loadings**2, units)
    return np.asarray(1 / np.einsum("gc,gc->c", fractions, fractions).clip(1 / len(units)))


def count_effective_clusters(design: LeastSquares) -> Floats:
    """Return each contrast's effective number of clusters, if their rows had identical noise."""
    if not design.model.clusters:
        return np.full(len(design.model.contrasts), np.inf)
    variances = sum_by_group(np.abs(design.loadings), design.model.units[design.rows]) ** 2
    return np.asarray(variances.sum(axis=0) ** 2 / np.square(variances).sum(axis=0).clip(1e-30))


def _search_deletions(design: LeastSquares, loading: Floats, units: Ints) -> int:
    """Try deleting the subsets of the units that have the largest loadings."""
    fractions = np.bincount(units, loading**2, minlength=CANDIDATE_COUNT)
    candidates = np.argpartition(fractions, -CANDIDATE_COUNT)[-CANDIDATE_COUNT:]
    if fractions[candidates].sum() < MIN_CANDIDATE_FRACTION:
        return MIN_SUPPORT
    norms = np.sqrt(fractions[candidates])
    directions = (units[:, None] == candidates) * loading[:, None] / norms.clip(1e-8)
    remainder = directions.T @ design.project_values(directions)[1] + 1e-9 * np.eye(CANDIDATE_COUNT)
    for size, subsets in _SUBSETS.items():
        # Deleting a set S of rows adds a_S' inv(I - H_SS) a_S to the variance a'a = 1.
        blocks, vectors = remainder[subsets[:, :, None], subsets[:, None]], norms[subsets, None]
        if 1 + (vectors.mT @ np.linalg.solve(blocks, vectors)).max() > MAX_VARIANCE_INFLATION:
            return size
    return MIN_SUPPORT
