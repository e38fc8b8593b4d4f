import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from maxboot import InputError
from maxboot.core.data.frames import find_columns
from maxboot.core.data.tables import as_table

CELLS = {"a": [1, 2, 3], "b": [True, False, True], "c": [0.5, 1.5, 2.5]}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).convert_dtypes(),
        pl.DataFrame(CELLS),
        pa.table(CELLS),
    ],
)
def test_as_table_keeps_column_names(frame):
    table = as_table(frame, "X")
    assert table.names.tolist() == ["a", "b", "c"]
    assert table.values.tolist() == [[1, 1, 0.5], [2, 0, 1.5], [3, 1, 2.5]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "id": ["1", "2"]}), "'1' in row 0, column 'id'"),
        (pl.DataFrame({"a": [1.0], "day": [datetime.date(2020, 1, 1)]}), "column 'day'"),
        (pd.DataFrame({"a": [1, None], "b": [1, 2]}, dtype="Int64"), "row 1, column 'a'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns named a"),
        (pa.table({"a": [1.0], "day": [datetime.date(2020, 1, 1)]}), "column 'day'"),
        (np.ma.masked_equal([1, 2], 2), "row 1"),
        (np.ones((2, 2, 2)), "shape"),
        (np.ones((0, 2)), "shape"),
        (np.ones(2) * 1j, "real numbers"),
        ([[1, 2], [3]], "unequal length"),
    ],
)
def test_as_table_rejects_invalid_input(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data, "X")


@pytest.mark.parametrize(
    ("columns", "expected"),
    [("b", [1]), (["c", 0, "c"], [2, 0]), (-1, [2]), ([True, False, True], [0, 2])],
)
def test_find_columns_accepts_labels_indices_and_masks(columns, expected):
    assert find_columns(columns, np.array(list("abc")), "columns").tolist() == expected
