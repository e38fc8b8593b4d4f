"""Serial correlation, which `linear` and `regress` treat alike."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import maxboot as mb
from maxboot.linear_model.serial import find_serial_pairs
from maxboot.utils.errors import Caveat

QUICK = {"n_resamples": 99, "rng": 0}


def make_series(shape, seed=0):
    return lfilter([1], [1, -0.7], np.random.default_rng(seed).normal(size=shape), axis=0)


def list_caveats(result):
    return [note for note in result.notes if isinstance(note, Caveat)]


@pytest.mark.parametrize("outcome_count", [1, 100])
def test_linear_infers_blocks_from_dates_or_warns(outcome_count):
    Y, X = make_series((200, outcome_count)), make_series((200, 2), seed=1)
    with pytest.warns(mb.ValidityWarning, match="block_length"):
        independent = mb.linear(Y, X, **QUICK)
    automatic = mb.linear(Y, X, block_length="auto", **QUICK)
    assert automatic.std_error.mean() > 1.3 * independent.std_error.mean()
    dated = pd.DataFrame(Y, index=pd.date_range("2000", periods=200))
    np.testing.assert_allclose(mb.linear(dated, X, **QUICK).std_error, automatic.std_error)
    overridden = mb.linear(dated, X, block_length=1, **QUICK)
    np.testing.assert_allclose(overridden.std_error, independent.std_error)
    assert not list_caveats(overridden)


@pytest.mark.parametrize(
    "options", [{"clusters": np.arange(60) // 3}, {"bootstrap": "permutation"}]
)
def test_linear_prefers_explicit_units_to_dates(options):
    y, x = np.random.default_rng(0).normal(size=(2, 60))
    dated = pd.Series(y, index=pd.date_range("2000", periods=60))
    assert mb.linear(dated, x, **options, **QUICK).method == (
        mb.linear(y, x, **options, **QUICK).method
    )


@pytest.mark.parametrize("x", [np.arange(60) % 2, np.arange(60) // 30])
def test_linear_accepts_many_independent_outcomes(x):
    Y = np.random.default_rng(0).exponential(size=(60, 2000))
    Y[:, 0] = x  # An exact fit leaves only rounding error.
    assert not list_caveats(mb.linear(Y, x, **QUICK))


@pytest.mark.parametrize("order", ["C", "F"])
def test_linear_and_regress_warn_of_correlation_within_levels(order):
    y, x = (make_series((12, 40), seed).ravel(order) for seed in (0, 1))
    absorb = np.column_stack([labels.ravel(order) for labels in np.indices((12, 40))])
    with pytest.warns(mb.ValidityWarning, match="within the levels"):
        mb.linear(y, x, absorb=absorb, **QUICK)
    for options in {}, {"alpha": 0.01}:
        with pytest.warns(mb.ValidityWarning, match="within the levels"):
            mb.regress(x[:, None], y, absorb=absorb, **options, **QUICK)
    assert not list_caveats(mb.linear(y, x, absorb=absorb, clusters=absorb[:, 1], **QUICK))


def test_find_serial_pairs_accepts_independent_centered_rows():
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(40), 8)
    noise = rng.normal(size=(200, 40, 8, 5)) * rng.lognormal(size=(40, 1, 1))
    residuals = (noise - noise.mean(axis=2, keepdims=True)).reshape(200, 320, 5)
    assert sum(bool(find_serial_pairs(sample, (codes,))) for sample in residuals) <= 1


def test_linear_corrects_block_standard_errors_of_a_wide_fit():
    samples = (make_series((200, 81), seed) for seed in range(15))
    results = (mb.linear(s[:, 0], s[:, 1:], block_length="auto", **QUICK) for s in samples)
    assert np.mean([result.statistic**2 for result in results]) == pytest.approx(1, abs=0.25)
