import numpy as np
import pandas as pd
import pytest

STATES = np.arange(300) // 15 % 2


@pytest.fixture
def counts():
    return np.random.default_rng(0).poisson(2 + 30 * STATES)


def test_hidden_markov_sorts_by_time_and_keeps_missing_rows(compute_table, counts):
    frame = pd.DataFrame({"year": 1700 + np.arange(300), "count": counts.astype(float)})
    frame.loc[7, "count"] = np.nan
    frame.sample(frac=1, random_state=0).to_csv("series.csv", index=False)
    table = compute_table("hidden-markov series.csv --omit-missing")
    assert table.columns.tolist() == ["state", "probability_0", "probability_1"]
    np.testing.assert_array_equal(table.index, frame["year"])
    np.testing.assert_array_equal(table["state"], STATES)


def test_hidden_markov_reads_interleaved_sequences(compute_table, counts):
    sites, days = np.repeat(["a", "b"], 150), np.tile(np.arange(150), 2)
    frame = pd.DataFrame({"site": sites, "day": days, "count": counts})
    frame.sort_values("day").to_csv("panel.csv", index=False)
    options = "--sequences site --time day --emission poisson --n-states 2"
    table = compute_table(f"hidden-markov panel.csv {options}")
    np.testing.assert_array_equal(table["sequence"], sites)
    np.testing.assert_array_equal(table["state"], STATES)
