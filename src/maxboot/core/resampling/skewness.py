"""How much of the columns' sample skewness is real, from its agreement between half-samples.

In a symmetric heavy-tailed column one outlier looks like strong skew, and the empirical bootstrap
answers with critical values several times too large. True skew appears in both halves of the rows;
an outlier appears in one.
"""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

SPLIT_COUNT = 4
MAX_ROW_GROUPS = 32
PRIOR_PRECISION = 3.0
"""One over the mean squared distance from 1 of a reliability that is uniform on (0, 1)."""
MIN_STRATUM_UNITS = 6
"""Each half needs three units to show skew."""


def compute_split_moments(contributions: list[Floats], rng: np.random.Generator) -> Floats:
    """Return sums over the columns, which add across column chunks if ``rng`` is seeded alike.

    ``contributions`` holds each stratum's terms of the estimates, of shape (units, columns).
    """
    sums = []
    for _ in range(SPLIT_COUNT):
        orders = [rng.permutation(len(stratum)) for stratum in contributions]
        first, second = (
            _compute_grouped_cubes(contributions, [order[half::2] for order in orders])
            for half in (0, 1)
        )
        first_skew, second_skew = first.sum(axis=0), second.sum(axis=0)
        product, mean_square = first_skew * second_skew, (first_skew**2 + second_skew**2) / 2
        cubed = product * product * product
        totals = [product, mean_square, cubed, mean_square * mean_square * mean_square, cubed**2]
        totals += [first * first, second * second]
        sums.append(np.r_[[total.sum() for total in totals], (first @ second.T).ravel()])
    return np.array(sums)


def estimate_skew_fraction(split_moments: Floats, n_units: int) -> float:
    """Return the ratio of true to sample skewness, in root mean square over the columns.

    The reliability of a half-sample's skewness is estimated twice: over all columns, and with
    cubed terms, which a few strongly skewed columns dominate. Each estimate is shrunk toward 1
    according to its variance under symmetry, so few or highly correlated columns keep their skew.
    ``n_units`` is the size of the smallest stratum.
    """
    product, mean_square, cubed, cubed_square, sixth, first, second = split_moments[:, :7].mean(0)
    if not (first * second > 0 and cubed_square > 1e-30):
        return 1.0
    cross_products = np.square(split_moments[:, 7:]).sum(axis=1).mean()
    estimates = np.array([product / mean_square, cubed / cubed_square])
    variances = np.array([cross_products / (first * second), sixth / cubed_square**2])
    shrunk = (estimates + PRIOR_PRECISION * variances) / (1 + PRIOR_PRECISION * variances)
    reliability = np.clip(shrunk, 0, 1 - 1e-9)
    # A sample understates mild skew, and a half-sample more so. Without that attenuation, which
    # does not apply to the strong skew of the cubed terms, this is Spearman and Brown's formula.
    whole, half = (np.array([_compute_attenuation(size), 1]) for size in (n_units, n_units / 2))
    signal_to_noise = 2 * whole / half * reliability / (1 - reliability)
    fractions = np.sqrt(signal_to_noise / (1 + signal_to_noise)) / whole
    return min(1.0, float(fractions.max()))


def _compute_attenuation(size: float) -> float:
    """Return the ratio of expected sample skewness to true skewness, for nearly Gaussian data.

    To first order it is ``size / 6`` times the variance of the skewness of a Gaussian sample.
    """
    return size * (size - 2) / ((size + 1) * (size + 3))


def _compute_grouped_cubes(contributions: list[Floats], rows: list[Ints]) -> Floats:
    """Return the cubes of one half's self-normalized terms, summed over groups of its rows."""
    group_count = min(MAX_ROW_GROUPS, sum(map(len, rows)))
    cubes = np.zeros((group_count, contributions[0].shape[1]))
    squares, offset = np.zeros(cubes.shape[1]), 0
    for stratum, own in zip(contributions, rows, strict=True):
        _accumulate_powers(stratum, own, offset, squares, cubes)
        offset += len(own)
    return np.asarray(cubes / np.where(squares > 1e-20, squares * np.sqrt(squares), np.inf))


@compile_kernel
def _accumulate_powers(
    values: Floats, rows: Ints, offset: int, squares: Floats, cubes: Floats
) -> None:
    # Each half is centered on its own mean; a common mean would leak an outlier into the other.
    mean = np.zeros(values.shape[1])
    for row in rows:
        for column in range(len(mean)):
            mean[column] += values[row, column] / len(rows)
    for index in range(len(rows)):
        row, group = values[rows[index]], cubes[(offset + index) % len(cubes)]
        for column in range(len(mean)):
            deviation = row[column] - mean[column]
            squares[column] += deviation * deviation
            group[column] += deviation * deviation * deviation
