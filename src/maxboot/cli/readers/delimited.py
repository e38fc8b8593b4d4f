"""Delimited text."""

import csv
import io
import re
import sys
from dataclasses import replace
from importlib import import_module
from itertools import islice
from zipfile import ZipFile

import pandas as pd
from charset_normalizer import from_bytes

from maxboot.cli.options import STANDARD_INPUT, Source
from maxboot.cli.readers.cells import MISSING, detect_decimal_mark, is_ambiguous, is_number
from maxboot.cli.readers.columns import DECIMAL_HINT, Origin
from maxboot.cli.readers.layout import SAMPLE_COLUMNS, SAMPLE_LINES, find_layout
from maxboot.cli.readers.table import Table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
SAMPLE_CHARACTERS = 5000


def read_text(source: Source) -> str:
    """Return the decompressed and decoded file, with Unix line ends."""
    content = sys.stdin.buffer.read() if source.file == STANDARD_INPUT else source.file.read_bytes()
    if (suffix := source.file.suffix.lower()) in COMPRESSION_MODULES:
        content = import_module(COMPRESSION_MODULES[suffix]).decompress(content)
    elif suffix == ".zip":
        archive = ZipFile(io.BytesIO(content))
        members = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.", name)]
        if len(members) != 1:
            raise InputError(f"The archive must contain one file; it has {len(members)}.")
        content = archive.read(members[0])
    if source.encoding:
        text = content.decode(source.encoding)
    # With no sample to score, the first encoding that is valid for the whole content is chosen.
    elif match := from_bytes(content, cp_isolation=ENCODINGS, steps=1, chunk_size=0).best():
        text = str(match)
    else:
        hint = "Pass --encoding, or use the suffix of its format, such as .gz, .xlsx or .parquet."
        raise InputError("This is not text in UTF-8, UTF-16 or Windows-1252.", hint=hint)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").replace("\x1a", "")


def read_delimited(source: Source) -> Table:
    text = read_text(source)
    # In a GEO series matrix, any number of metadata lines precede this marker.
    if source.header_line is None and (end := text.find("!series_matrix_table_begin")) >= 0:
        source = replace(source, header_line=text.count("\n", 0, end) + 2)
    offset = max((source.header_line or 0) - 1, 0)
    lines = [m[0] for m in islice(re.finditer(r".*\n|.+", text), offset, offset + SAMPLE_LINES)]
    separator = _detect_separator(lines)
    lines = [line.strip() for line in lines] if separator == " " else lines
    records = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    rows = {n: cells for n, cells in enumerate(records, offset + 1) if any(map(str.strip, cells))}
    layout = find_layout(rows, source)
    data = {line: cells for line, cells in rows.items() if line >= layout.first_line}
    if not data:
        raise InputError("There are no rows of data below the header.")
    width = len(layout.names)
    for line, cells in data.items():
        if any(map(str.strip, cells[width:])):
            raise _make_width_error(line, width)
    sample = [cell for cells in data.values() for cell in cells[:SAMPLE_COLUMNS]]
    decimal, notes = source.decimal or detect_decimal_mark(sample), layout.notes
    example = next((cell for cell in sample if is_ambiguous(cell, ".")), None)
    if example and not source.decimal and separator != "," and decimal != ".":
        if decimal is None and separator == ";":  # With semicolons, 1.250 is often 1250.
            message = f"{example!r} may have a decimal or a thousands point."
            raise InputError(message, hint=DECIMAL_HINT)
        decimal = decimal or "."
        notes.append(f"Assumed the decimal mark {decimal!r} for {example}; see --decimal.")
    padded_width = max(width, *map(len, records[layout.first_line - offset - 1 :]))

    def parse_text(**options: object) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(padded_width),
            skiprows=layout.first_line - 1,
            decimal=decimal if decimal and decimal != separator else ".",
            skip_blank_lines=False,  # The index then counts lines.
            skipinitialspace=True,
            na_values=MISSING,
            keep_default_na=False,
            low_memory=False,
            **options,
        ).copy()  # Consolidates the blocks, which speeds up every later step.

    try:
        frame = parse_text()
    except pd.errors.ParserError as error:
        if ragged := re.search(r"fields in line (\d+)", str(error)):
            raise _make_width_error(int(ragged[1]), width) from None
        raise InputError("A quotation mark is never closed.") from None
    if not isinstance(frame.index, pd.RangeIndex):  # pandas made an index of the surplus cells.
        raise _make_width_error(layout.first_line, width)
    floats = frame.select_dtypes(float)
    if len(inexact := floats.columns[(floats.abs().to_numpy() >= 2**53).any(axis=0)]):
        frame = parse_text(dtype=dict.fromkeys(inexact, "str"))  # These may be long identifiers.
    frame.index += layout.first_line
    table = Table.from_frame(frame, Origin(source.file, "line"), decimal)
    is_data = table.kinds.any(axis=1)
    if not is_data.all():  # A line such as NA,NA has missing cells; an empty line has no cells.
        blank = re.compile(rf'[\s"{separator}]*' if width > 1 else r"\s*")
        all_lines = text.split("\n")
        is_data[~is_data] = [not blank.fullmatch(all_lines[n - 1]) for n in frame.index[~is_data]]
        if width == 1 and len(empty := frame.index[~is_data & (is_data[::-1].cumsum()[::-1] > 0)]):
            notes.append(f"Skipped as empty: line {format_list(empty)}.")
        table = table.select(is_data, slice(None))
    return replace(table, notes=notes).set_names(layout.names + [""] * (padded_width - width))


def _detect_separator(lines: list[str]) -> str:
    """Return the first candidate that splits most lines. A comma may also mark decimals."""
    lines = [line[:SAMPLE_CHARACTERS].strip(" \r\n") for line in lines if line.strip()]
    has_one_name = lines and "," not in lines[0] and not is_number(lines[0])
    if has_one_name and all(re.fullmatch(r"-?[\d.]+(,\d+)?|[^,;\t| ]*", x) for x in lines[1:]):
        return "\t"  # A single column, possibly with decimal commas.
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    separators = (mark for mark in "\t;|, " if 2 * sum(mark in x for x in unquoted) > len(lines))
    return next(separators, "\t")


def _make_width_error(line: int, width: int) -> InputError:
    hint = "Look for a stray separator or missing quotation marks, or pass --header-line."
    return InputError(f"Line {line} has more cells than the {width} of the header.", hint=hint)
