"""Both levels of the default bootstrap against resamples that are built row by row."""

import numpy as np
import pytest

import maxboot as mb
from maxboot.core.resampling.nested import SECOND_LEVEL_KEY
from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.weights import Weights

N_RESAMPLES, SEED = 20, 3
LABELS = np.repeat(np.arange(16), np.arange(16) % 3 + 1)


def resample_units(units, uniform, fraction):
    """Resample a list of centered (rows, columns) arrays."""
    return [
        units[int(value / fraction * len(units))]
        if value < fraction
        else units[position] * (1 if value < (1 + fraction) / 2 else -1)
        for position, value in enumerate(uniform.astype(float))
    ]


def center_units(units):
    mean = np.nanmean(np.concatenate(units), axis=0)
    return mean, [unit - mean for unit in units]


def compute_t(units, is_clustered):
    mean, centered = center_units(units)
    n_rows = (~np.isnan(np.concatenate(units))).sum(axis=0)
    count = len(units) if is_clustered else n_rows
    sum_of_squares = sum(np.nansum(unit, axis=0) ** 2 for unit in centered)
    return mean * n_rows / np.sqrt(sum_of_squares * count / (count - 1))


@pytest.mark.parametrize("case", ["complete", "missing", "clusters"])
def test_refine_replicates_matches_reference(case):
    rng, is_clustered = np.random.default_rng(0), case == "clusters"
    X = rng.standard_t(5, size=(len(LABELS), 200))
    if case == "missing":
        X[rng.random(X.shape) < 0.05] = np.nan
    labels = LABELS if is_clustered else np.arange(len(X))
    options = {"nan_policy": "omit", "n_resamples": N_RESAMPLES, "rng": SEED}
    family = mb.means(X, clusters=LABELS if is_clustered else None, **options)._groups.families[0]
    fraction = family.replicates.strata[0].fraction
    assert fraction < 1

    units = center_units([X[labels == label][:, family.columns] for label in np.unique(labels)])[1]
    weights = Weights("uniform", len(units), N_RESAMPLES, SEED)
    expected = []
    streams = weights.get_block(), weights.spawn(SECOND_LEVEL_KEY).get_block()
    for first_uniform, second_uniform in zip(*streams, strict=True):
        first = resample_units(units, first_uniform, fraction)
        second = resample_units(center_units(first)[1], second_uniform, fraction)
        expected.append([compute_t(level, is_clustered) for level in (first, second)])

    block = Block(slice(0, N_RESAMPLES), family.columns)
    for index, level in enumerate([family.replicates, family.refinement.second_level]):
        actual = np.concatenate(list(level.compute_block(block)))
        np.testing.assert_allclose(actual.T, np.array(expected)[:, index], atol=2e-4, rtol=1e-3)
