import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import maxboot as mb
from maxboot.core.inference.fdr import adjust_for_false_discoveries


@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([0.01, 0.05, 0.2]))
def test_adjust_for_false_discoveries_matches_two_stage_procedure(seed, count, alpha):
    p_values = np.random.default_rng(seed).beta(0.3, 1, count)
    first_stage = stats.false_discovery_control(p_values)
    adjusted = adjust_for_false_discoveries(p_values, is_adaptive=False)
    np.testing.assert_allclose(adjusted, first_stage)
    null_fraction = np.mean(first_stage > alpha)
    expected = (first_stage * null_fraction <= alpha) & (p_values <= alpha)
    adjusted = adjust_for_false_discoveries(p_values, is_adaptive=True)
    np.testing.assert_array_equal(adjusted <= alpha, expected)


def test_q_value_resolves_few_effects_among_many_columns():
    X, Y = np.random.default_rng(0).normal(size=(2, 40, 5000))
    X[:, :25] += 1
    q_value = mb.means(X, Y, n_resamples=399, rng=0).q_value
    expected = stats.false_discovery_control(stats.ttest_ind(X, Y, equal_var=False).pvalue)
    assert (q_value[:25] <= 0.05).sum() >= 0.9 * (expected[:25] <= 0.05).sum() > 5
    assert (q_value[25:] <= 0.05).sum() <= 3


def test_q_value_finds_golub_genes(reference):
    genes = pd.read_csv(reference / "multtest" / "golub.csv.gz")
    is_aml = genes.pop("class") == 1
    assert (mb.means(genes[is_aml], genes[~is_aml], rng=0).q_value <= 0.05).sum() >= 500
