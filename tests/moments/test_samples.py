import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import maxboot as mb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4))
ARM = np.where(RNG.random(90) < 0.4, "treated", "control")
IS_TREATED = ARM == "treated"
SEEDED_OPTIONS = {"n_resamples": 199, "rng": 1}


@pytest.mark.parametrize("bootstrap", ["empirical", "permutation"])
def test_means_by_equals_later_label_minus_earlier(bootstrap):
    options = SEEDED_OPTIONS | {"bootstrap": bootstrap}
    expected = mb.means(X[IS_TREATED], X[~IS_TREATED], **options).to_frame()
    columns = {f"x{index}": column for index, column in enumerate(X.T)} | {"arm": ARM}
    inputs = [(X, ARM), (X, IS_TREATED), (X, list(ARM)), (X, pl.Series(ARM))]
    inputs += [(library.DataFrame(columns), "arm") for library in (pd, pl)]
    for table, by in inputs:
        pd.testing.assert_frame_equal(mb.means(table, by=by, **options).to_frame(), expected)


def test_means_by_follows_category_order():
    by = pd.Series(ARM, dtype=pd.CategoricalDtype(["treated", "unused", "control"]))
    result = mb.means(X, by=by, **SEEDED_OPTIONS)
    np.testing.assert_allclose(result.estimate, X[~IS_TREATED].mean(0) - X[IS_TREATED].mean(0))
    assert "'control' minus the mean of 'treated'" in result.notes[0]


def test_means_by_reorders_clusters_and_omits_unlabeled_rows():
    clusters, by = np.arange(90) // 3, np.where(np.arange(90) < 3, None, ARM)
    first, second = (np.flatnonzero(by == label) for label in ("treated", "control"))
    ordered = clusters[np.r_[first, second]]
    expected = mb.means(X[first], X[second], clusters=ordered, **SEEDED_OPTIONS)
    result = mb.means(X, by=by, clusters=clusters, nan_policy="omit", **SEEDED_OPTIONS)
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame())


def test_means_by_reads_scattered_rows_and_copies_table_once():
    table, by = RNG.normal(size=(3000, 300)), np.arange(3000) % 100 == 0
    result = mb.means(table, by=by, n_resamples=19, rng=0)
    np.testing.assert_allclose(result.estimate, table[by].mean(0) - table[~by].mean(0))
    assert len(pickle.dumps(result)) < 1.5 * table.nbytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": np.arange(90) % 3}, "2 distinct labels; got 3"),
        ({"by": ARM[1:]}, "lengths differ"),
        ({"by": ARM, "Y": X}, "only one"),
        ({"by": "arm"}, "not a data frame"),
        ({"by": np.where(np.arange(90) == 7, None, ARM)}, "missing labels, in rows 7"),
        ({"by": ARM, "weights": np.zeros((9, 90))}, "can't be an array"),
    ],
)
def test_means_rejects_invalid_by(options, message):
    with pytest.raises(mb.InputError, match=message):
        mb.means(X, **options)
