"""Summary rows are recognized by their values, whatever their label."""

import numpy as np
import pandas as pd
import pytest

from maxboot import InputError

NAMES = [
    "Ada",
    "Bo",
    "Cy",
    "Dee",
    "Eli",
    "Fay",
    "Gus",
    "Hal",
    "Ida",
    "Jo",
    "Kit",
    "Lou",
    "Max",
    "Ned",
    "Oz",
    "Pia",
    "Quin",
    "Ray",
    "Sue",
    "Tom",
]


def make_frame(n_columns, labels=None):
    values = np.random.default_rng(0).normal(10, 2, size=(20, n_columns)).round(2)
    index = pd.Index(labels or [f"S{row}" for row in range(20)], name="who")
    return pd.DataFrame(values, index).add_prefix("v")


def assert_reads(read_file, parts, expected, **options):
    text = pd.concat(parts).rename_axis("who").round(2).to_csv()
    np.testing.assert_allclose(read_file(text, **options).read_measurements(), expected)


@pytest.mark.parametrize("n_columns", [1, 3])
@pytest.mark.parametrize("labels", [["Mean", "SD", "SEM"], ["Moyenne", "Écart", "Erreur"]])
def test_remove_summary_rows_drops_footer(read_file, n_columns, labels):
    frame = make_frame(n_columns)
    assert_reads(read_file, [frame, frame.agg(["mean", "std", "sem"]).set_axis(labels)], frame)


@pytest.mark.parametrize(("labels", "total"), [(None, "Total"), (None, "Alle"), (NAMES, "World")])
def test_remove_summary_rows_drops_first_row(read_file, labels, total):
    frame = make_frame(3, labels)
    assert_reads(read_file, [frame.agg(["sum"]).set_axis([total]), frame], frame)


@pytest.mark.parametrize(("labels", "total"), [(None, "Subtotal"), (NAMES, "North")])
@pytest.mark.parametrize("size", [4, 10])
def test_remove_summary_rows_drops_subtotals(read_file, labels, total, size):
    frame = make_frame(2, labels)
    blocks = [frame.iloc[start : start + size] for start in range(0, 20, size)]
    parts = [part for rows in blocks for part in (rows, rows.agg(["sum"]).set_axis([total]))]
    assert_reads(read_file, [*parts, frame.agg(["sum"]).set_axis(["All"])], frame)


@pytest.mark.parametrize("n_columns", [1, 3])
def test_remove_summary_rows_drops_unlabeled_rows_after_empty_line(read_file, n_columns):
    frame = make_frame(n_columns)
    footer = frame.agg(["mean", "std"]).round(2).to_csv(index=False, header=False)
    dataset = read_file(f"{frame.to_csv(index=False)}\n{footer}")
    np.testing.assert_allclose(dataset.read_measurements(), frame)
    assert dataset.notes[-1] == "Skipped as summaries or footnotes: line 23, 24."


def test_remove_summary_rows_drops_summary_column_when_transposed(read_file):
    frame = make_frame(12)
    text = frame.T.assign(Avg=frame.mean().round(2)).rename_axis("gene").to_csv()
    np.testing.assert_allclose(read_file(text, transpose=True).read_measurements(), frame)


def test_remove_summary_rows_keeps_row_equal_to_extremes(read_file):
    frame = make_frame(8)
    frame = pd.concat([frame.iloc[:10], frame.agg(["max"]).set_axis(["x"]), frame.iloc[10:]])
    assert_reads(read_file, [frame], frame)


def test_remove_summary_rows_drops_statistics_of_each_group(read_file):
    frame = make_frame(3)
    groups = frame.iloc[:10], frame.iloc[10:]
    parts = [part for rows in groups for part in (rows, rows.agg(["mean", "std", "min"]))]
    assert_reads(read_file, parts, frame)


def test_remove_summary_rows_keeps_data_with_statistic_label(read_file):
    frame = make_frame(3, [*NAMES[:-1], "SD"])
    assert_reads(read_file, [frame], frame)


def test_remove_summary_rows_rejects_unexplained_footer_row(read_file):
    frame = make_frame(3)
    parts = [frame, frame.agg(["mean", "kurt"])]
    with pytest.raises(InputError, match=r"Line 23 may hold a summary.*--summary-rows"):
        assert_reads(read_file, parts, frame)
    assert_reads(read_file, parts, frame, summary_rows="drop")
    assert_reads(read_file, parts, pd.concat(parts).round(2), summary_rows="keep")


@pytest.mark.parametrize("seed", range(10))
def test_remove_summary_rows_keeps_discrete_data(read_file, seed):
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.exponential(2, size=3 * seed + 1), size=(15, 3 * seed + 1))
    values[-1] = 0
    text = pd.DataFrame(values).add_prefix("v").to_csv(index=False)
    np.testing.assert_array_equal(read_file(text).read_measurements(), values)


def test_remove_summary_rows_drops_geometric_mean(read_file):
    frame = make_frame(3)
    assert_reads(read_file, [frame, np.exp(np.log(frame).agg(["mean"])).set_axis(["GM"])], frame)


def test_remove_summary_rows_drops_means_of_interleaved_groups(read_file):
    frame = make_frame(3).assign(arm=["x", "y"] * 10)
    means = frame.groupby("arm", as_index=False).mean().set_axis(["all x", "all y"])
    assert_reads(read_file, [frame, means], frame.drop(columns="arm"))


@pytest.mark.parametrize("row", ["LOD,0.05,0.05,0.1", "Mean (males),9.11,10.52,9.73"])
def test_remove_summary_rows_rejects_irregular_last_row(read_file, row):
    text = make_frame(3).to_csv() + row
    with pytest.raises(InputError, match=r"Line 22 may hold a summary.*--summary-rows"):
        read_file(text)
    assert len(read_file(text, summary_rows="drop").read_measurements()) == 20
    assert read_file(text, transpose=True).read_measurements().shape == (3, 21)


@pytest.mark.parametrize("row", ["S20,0.05,0.05,0.1", "control,9.11,10.52,9.73"])
def test_remove_summary_rows_keeps_last_row_with_regular_label_or_values(read_file, row):
    assert len(read_file(make_frame(3).to_csv() + row).read_measurements()) == 21
