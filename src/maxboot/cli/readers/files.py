"""Each file format, read into a `Table`."""

import csv
import lzma
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from maxboot.cli.options import Source
from maxboot.cli.readers.cells import normalize_text
from maxboot.cli.readers.columns import Origin
from maxboot.cli.readers.delimited import read_delimited
from maxboot.cli.readers.summary_rows import remove_summary_rows
from maxboot.cli.readers.table import ROW_NAMES, Table
from maxboot.cli.readers.transposition import transpose_table
from maxboot.utils.errors import InputError
lazy from maxboot.cli.readers.workbooks import read_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_FORMAT_ERRORS = (
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    BadZipFile,
    pa.ArrowException,
)


def read_table(source: Source) -> tuple[Table, Source]:
    """Return the table, with observations in rows, and the options that remain to be applied."""
    path, suffix = source.file, source.file.suffix.lower()
    if source.sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise InputError(f"--sheet applies only to workbooks; got {path}.")
    with add_path_to_errors(path):
        if suffix == ".npy":
            values = open_array(source)
            return _from_typed_frame(
                pd.DataFrame(np.array(values, float)).add_prefix("x"), path
            ), source
        if suffix == ".parquet" or path.is_dir():
            frame = pd.read_parquet(path, to_pandas_kwargs={"integer_object_nulls": True})
            table = _from_typed_frame(frame, path)
        elif suffix == ".dta":
            table = _from_typed_frame(pd.read_stata(path), path)
        else:
            table = read_workbook(source) if suffix in WORKBOOK_SUFFIXES else read_delimited(source)
        if table.cells.empty:
            raise InputError("There are no rows of data.")
        if not table.origin.is_typed:
            table = remove_summary_rows(table, source.summary_rows, has_variables=source.transpose)
        if source.transpose:
            table, source = transpose_table(table, source)
            table = remove_summary_rows(table, source.summary_rows)
        return table, source


@contextmanager
def add_path_to_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error.message}", hint=error.hint) from None
    except (OSError, ValueError, EOFError, *_FORMAT_ERRORS) as error:
        cause = getattr(error, "strerror", None) or normalize_text(error)
        raise InputError(f"{path} can't be read: {cause}") from None


def open_array(source: Source) -> np.ndarray:
    values = np.lib.format.open_memmap(source.file, mode="r")
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or not values.size:
        raise InputError(f"The array must be a numeric matrix; got {values.dtype} {values.shape}.")
    matrix = values[:, None] if values.ndim == 1 else values
    return matrix.T if source.transpose else matrix


def _from_typed_frame(frame: pd.DataFrame, path: Path) -> Table:
    names, index_names = [normalize_text(name) for name in frame.columns], []
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        index_names = [normalize_text(name or ROW_NAMES) for name in frame.index.names]
        frame = frame.reset_index(allow_duplicates=True)
    origin = Origin(path, is_typed=True, index_names=tuple(index_names))
    table = Table.from_frame(frame.set_axis(range(1, len(frame) + 1)), origin)
    return table.set_names(index_names + names)
