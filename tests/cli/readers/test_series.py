import numpy as np
import pytest

from maxboot import InputError
from maxboot.cli.readers.series import read_series

TEXT = "run,t,y\nb,2,0.5\na,2,NA\nb,1,1.5\na,1,2.5\n"


def test_read_series_sorts_within_sequences(read_file):
    series = read_series(
        read_file(TEXT, omit_missing=True), "t", sequences="run", keep_missing=True
    )
    assert series.index.tolist() == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]
    np.testing.assert_array_equal(series["y"], [2.5, np.nan, 1.5, 0.5])


def test_read_series_rejects_repeated_time(read_file):
    with pytest.raises(InputError, match="t 1 occurs on several rows"):
        read_series(read_file(TEXT, omit_missing=True), "t")
