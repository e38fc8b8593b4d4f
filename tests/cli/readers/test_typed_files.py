"""Workbooks, Parquet and Stata files keep the types that they declare."""

from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from maxboot import InputError

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), columns=["a", "b"])


@pytest.fixture
def read_rows(read_file, tmp_path):
    def read_rows(rows, merged=(), hidden_rows=(), **options):
        workbook = openpyxl.Workbook()
        hidden = workbook.create_sheet("Lookup")
        hidden.sheet_state = "hidden"
        for sheet, content in (workbook.active, rows), (hidden, hidden_rows):
            for row in content:
                sheet.append(row)
        for cell_range in merged:
            workbook.active.merge_cells(cell_range)
        workbook.save(tmp_path / "data.xlsx")
        return read_file(None, "data.xlsx", **options)

    return read_rows


def test_read_workbook_keeps_numbers_beside_text(read_rows):
    values = 1 + np.arange(1, 80) / 1000
    matrix = read_rows(
        [["a", "b"], *([x, "1,5"] for x in values), ["2,5", 7.125]]
    ).read_measurements()
    np.testing.assert_allclose(matrix["a"], [*values, 2.5])
    np.testing.assert_allclose(matrix["b"], [1.5] * 79 + [7.125])


@pytest.mark.parametrize("index", [0, 6, 12])
def test_read_workbook_reports_error_cells(read_rows, index):
    rows = FRAME.to_numpy().tolist()
    rows.insert(index, ["#DIV/0!"] * 2)
    with pytest.raises(InputError, match=f"'#DIV/0!' in row {index + 2}"):
        read_rows([["a", "b"], *rows]).read_measurements()


def test_read_workbook_fills_merged_labels(read_rows):
    labels = ["drug", *[None] * 5, "control", *[None] * 5]
    expected = ["drug"] * 6 + ["control"] * 6
    rows = [["arm", "a"], *zip(labels, FRAME["a"], strict=True)]
    assert read_rows(rows, ["A2:A7", "A8:A13"]).read_labels("arm", "--by").tolist() == expected
    rows = [["gene", *"abcdefghijkl"], ["arm", *labels], ["g1", *FRAME["a"]], ["g2", *FRAME["b"]]]
    dataset = read_rows(rows, ["B2:G2", "H2:M2"], transpose=True)
    assert dataset.read_labels("arm", "--by").tolist() == expected


def test_read_workbook_ignores_hidden_sheet(read_rows):
    rows = FRAME.to_numpy().tolist()
    dataset = read_rows([["a", "b"], *rows], hidden_rows=[["c", "d"], *rows])
    np.testing.assert_allclose(dataset.read_measurements(), FRAME)


def test_read_table_reads_stata(read_file, tmp_path):
    frame = FRAME.assign(arm=pd.Categorical(["x", "y"] * 6), seen=pd.Timestamp("2024-01-02"))
    frame.to_stata(tmp_path / "data.dta", write_index=False)
    dataset = read_file(None, "data.dta")
    np.testing.assert_array_equal(dataset.read_predictors(), FRAME.assign(arm=[0, 1] * 6))
    with pytest.raises(InputError, match="can't be read"):
        read_file((tmp_path / "data.dta").read_bytes()[:300], "truncated.dta")


def test_read_table_reads_parquet_directory(read_file, tmp_path):
    FRAME.assign(part=[1] * 6 + [2] * 6).to_parquet(tmp_path / "data", partition_cols=["part"])
    np.testing.assert_array_equal(read_file(None, "data").read_measurements(), FRAME)


def test_read_table_keeps_parquet_types(read_file):
    frame = FRAME.assign(
        zip=["02134", "10001"] * 6,
        price=[Decimal("1.250")] * 12,
        lists=[[1.0, 2.0]] * 12,
        records=[{"x": 1}] * 12,
    ).set_axis(pd.Index(np.arange(12) ** 2 / 2, name="label"))
    dataset = read_file(frame.to_parquet(), "data.parquet")
    np.testing.assert_array_equal(dataset.read_measurements(), FRAME.assign(price=1.25))
    assert list(dataset.excluded) == ["label", "zip", "lists", "records"]
    for read_column in dataset.read_labels, dataset.read_response:
        with pytest.raises(InputError, match="lists"):
            read_column("lists", "--option")
