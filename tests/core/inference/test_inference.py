import pickle

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from maxboot import InputError
from maxboot.core.inference.build import build_inference
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.holm_family import HolmFamily, NormalTests
from maxboot.core.resampling.replicates import StoredReplicates
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights

RESAMPLER = Resampler(Weights("gaussian", 1, 1, seed=0))
NAMES = np.array(["a", "<b>", "$c_{$", "d"], dtype=object)
ESTIMATES = Estimates(NAMES, np.array([10.0, -1.0, 0.3, 4.4]), np.array([2.0, 1.0, 1.0, 2.0]))
REPLICATES = np.random.default_rng(0).normal(size=(4, 9999)).astype("f")


def make_inference(estimates=ESTIMATES, values=REPLICATES, alternative="two-sided", **keywords):
    replicates = None if values is None else StoredReplicates(np.arange(4), values)
    labels = {"noun": "mean", "method": ""}
    return build_inference(
        estimates, replicates, RESAMPLER, alternative=alternative, **labels, **keywords
    )


def test_conf_int_uses_order_statistics():
    result, ordered = make_inference(), np.sort(np.abs(REPLICATES))
    critical = np.sort(np.abs(REPLICATES).max(axis=0))[8999]
    assert result.critical_value(0.9) == critical
    assert np.allclose(result.conf_int(0.9)[1], result.estimate + critical * result.std_error)
    pointwise = result.estimate - ordered[:, 8999] * result.std_error
    assert np.allclose(result.conf_int(0.9, simultaneous=False)[0], pointwise)


def test_effective_tests_counts_independent_columns():
    assert make_inference().effective_tests() == pytest.approx(4, rel=0.15)
    assert make_inference(values=REPLICATES[[0, 0, 0, 0]]).effective_tests() == pytest.approx(
        1, rel=0.15
    )


def test_subset_and_test_group_restrict_maximum():
    result = make_inference()
    part = result.subset(["d", "<b>"])
    assert part.names.tolist() == ["d", "<b>"]
    assert np.array_equal(part.max_statistics, np.abs(REPLICATES[[1, 3]]).max(axis=0))
    assert part.subset(0).p_adjusted == result.p_value[3]
    expected = (1 + (part.max_statistics >= 2.2).sum()) / 10000
    assert result.test_group([1, 3]) == pytest.approx((2.2, expected))
    assert result.test_group() == (5.0, 1e-4)


@pytest.mark.parametrize(("alternative", "open_side"), [("greater", 1), ("less", 0)])
def test_build_inference_one_sided(alternative, open_side):
    result = make_inference(alternative=alternative)
    tail = stats.norm.sf if alternative == "greater" else stats.norm.cdf
    assert np.allclose(result.p_value, tail(result.statistic), atol=0.015)
    assert np.isinf(result.conf_int()[open_side]).all()
    assert np.isfinite(result.plot().get_xlim()).all()


def test_build_inference_without_replicates_uses_holm():
    result = make_inference(values=None)
    assert np.allclose(result.p_adjusted, multipletests(result.p_value, method="holm")[1])
    assert result.effective_tests() == pytest.approx(4)


def test_build_inference_splits_error_rate_with_exact_tests():
    result = make_inference(exact=HolmFamily(NormalTests(ESTIMATES), "two-sided", np.array([3])))
    assert result.p_adjusted[3] == pytest.approx(4 * 2 * stats.norm.sf(2.2))
    assert result.critical_value() == make_inference().subset([0, 1, 2]).critical_value(
        1 - 0.05 * 0.75
    )


def test_p_value_counts_ties_within_rounding():
    values = np.repeat(ESTIMATES.statistic[:, None] * (1 - 1e-7), 9, axis=1).astype("f")
    assert (make_inference(values=values).p_value == 1).all()


def test_conf_int_rejects_unresolved_level():
    result = make_inference(values=REPLICATES[:, :10])
    with pytest.raises(InputError, match="at least 19"):
        result.conf_int()
    assert "Nothing is significant" in repr(result)


def test_inference_is_frozen_and_pickles():
    result = make_inference()
    with pytest.raises(ValueError, match="read-only"):
        result.estimate[0] = 0
    assert pickle.loads(pickle.dumps(result)).to_frame().equals(result.to_frame())


def test_plot_standardizes_mixed_units():
    units = np.array([1, 1, 1000, 1])
    mixed = make_inference(
        Estimates(NAMES, ESTIMATES.estimate * units, ESTIMATES.std_error * units)
    )
    assert "standard errors" not in make_inference().plot().get_xlabel()
    assert "standard errors" in mixed.plot().get_xlabel()
    assert mixed.plot().lines[0].get_xdata().tolist() == [5.0]


def test_repr_and_plot_escape_names():
    result = make_inference()
    assert repr(result).startswith("1 of 4 means is significant")
    assert "&lt;b&gt;" in result._repr_html_()
    ax = result.plot()
    ax.figure.canvas.draw()  # Fails if the dollar signs are read as mathematics.
    assert ax.get_yticklabels()[0].get_text() == "a"


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_build_inference_rejects_nonfinite_estimate(value):
    with pytest.raises(InputError, match="statistic of d is undefined"):
        make_inference(Estimates(NAMES, np.array([1, 1, 1, value]), np.ones(4)))
