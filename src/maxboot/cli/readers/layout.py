"""The position of a table among a file's first lines: its header and its first row of data."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import mode

from maxboot.cli.options import Source
from maxboot.cli.readers.cells import get_pattern, is_number, is_word, normalize_text
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list

SAMPLE_LINES, SAMPLE_COLUMNS = 80, 40

_UNITS = re.compile(
    r"(?i)|[(\[].*[)\]]|.*[/%°^²³$€£].*|-|[kcdmnpuµμ]?(g|l|m|s|mol|pa|hz|v|w|j|n)[23]?|[hck]|mmhg"
    r"|bpm|ppm|iu|min|sec|kcal|lbs?|in|ft|usd|eur|(year|yr|month|week|day|hour|unit|point|count)s?"
)
_INVALID_NUMBER = re.compile(r"\s*([<>≤≥]=?\s*-?[\d.,]+|#[A-Z/0]+[!?])\s*")

type Rows = dict[int, list[str]]
"""The cells of the lines that are not empty, by line number from 1."""


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_line: int
    notes: list[str]


def find_layout(rows: Rows, source: Source) -> Layout:
    """Find the header, and skip titles, export details and units."""
    header_line = source.header_line
    if header_line and header_line not in rows:
        raise InputError(f"Line {header_line}, the value of --header-line, is empty or absent.")
    if not rows:
        raise InputError("The file is empty.")
    body = list(rows.values())[len(rows) // 2 :]
    width = mode(map(len, body))
    ends_in_data = any(len(cells) == width and cells[-1].strip() for cells in body)
    rows = {line: _pad_row(cells, width, ends_in_data) for line, cells in rows.items()}
    numeric = [j for j in range(min(width, SAMPLE_COLUMNS)) if _has_numbers(body, j)]
    labels, first_data = _find_label_lines(rows, numeric)
    # Units and group headings have repeats or empty cells; names have neither.
    ranks = {line: (len(set(rows[line])), sum(map(bool, rows[line]))) for line in labels}
    candidates = [line for line in labels if 2 * ranks[line][1] >= width]
    if header_line is None and candidates:
        header_line = max(candidates, key=ranks.__getitem__)
    elif header_line is None:
        header_line = first_data if not numeric or _is_header(rows, numeric, first_data) else 0
    if not header_line:
        names, first_line = [f"x{j}" for j in range(width)], first_data
        notes = ["The file has no header, so its columns are named x0, x1, ..."]
    else:
        names, notes = list(map(normalize_text, rows[header_line])), []
        below = (line for line in labels if line > header_line)
        first_line = header_line + 1
        for line in takewhile(lambda line: not _is_data(rows[line], body, numeric), below):
            is_units = 2 * sum(
                bool(_UNITS.fullmatch(rows[line][j].strip())) for j in numeric
            ) > len(numeric)
            if source.header_line is None and not is_units and ranks[line] == ranks[header_line]:
                raise InputError(
                    f"The column names could be on line {header_line} ({format_list(names, 4)}) "
                    f"or line {line} ({format_list(rows[line], 4)}).",
                    hint="Correct the cells, or select the names with --header-line.",
                )
            if not source.transpose:  # Otherwise such a line is a variable, such as the group.
                first_line = line + 1
    if skipped := [line for line in rows if line < first_line and line != header_line]:
        notes.append(f"Skipped as titles or units: line {format_list(skipped)}.")
    return Layout(names, first_line, notes)


def _pad_row(cells: list[str], width: int, ends_in_data: bool) -> list[str]:
    """A row that lacks one cell may be a header from R, which omits the name of the row names."""
    padding = [""] * (width - len(cells))
    return padding + cells if len(padding) == 1 and ends_in_data else cells + padding


def _has_numbers(rows: list[list[str]], column: int) -> bool:
    cells = [cells[column] for cells in rows if column < len(cells)]
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def _find_label_lines(rows: Rows, numeric: list[int]) -> tuple[list[int], int]:
    """Return the leading lines with words in the numeric columns, and the first line of data."""
    labels, data = list[int](), list[int]()
    for line, cells in rows.items():
        words, numbers = (sum(test(cells[j]) for j in numeric) for test in (is_word, is_number))
        has_only_dashes = len(cells) > 1 and set(cells) <= {"", "-"}  # A dash stands for no unit.
        # R and pandas leave the row names unnamed, and these may be the only numbers.
        is_corner = numeric == [0] and not (labels or data or cells[0]) and all(cells[1:])
        if words > numbers or has_only_dashes or is_corner:
            labels.append(line)
        elif 2 * numbers >= len(numeric):
            data.append(line)
        if len(data) > 1:
            break
    # Export details can contain a number, but an empty line then separates them from the header.
    second_data = min(data[1:], default=max(rows))
    top = max((line for line in labels if line - 1 not in rows and line < second_data), default=0)
    if top and len(set(rows[labels[0]])) > len(set(rows[top])):
        top = 0  # The empty line is between the header and its units.
    first_data = min((line for line in data if line > top), default=max(rows))
    return [line for line in labels if top <= line <= first_data], first_data


def _is_data(cells: list[str], body: list[list[str]], numeric: list[int]) -> bool:
    """Return whether a line below the header has a number, or a cell like those of the data."""
    if any(is_number(cells[j]) or _INVALID_NUMBER.fullmatch(cells[j]) for j in numeric):
        return True
    patterns = {
        (j, get_pattern(cell))
        for row in body
        if row != cells
        for j, cell in enumerate(row[:SAMPLE_COLUMNS])
    }
    return any(is_word(cell) and (j, get_pattern(cell)) in patterns for j, cell in enumerate(cells))


def _is_header(rows: Rows, numeric: list[int], line: int) -> bool:
    """Return whether a first row of numbers holds names, as wavelengths or years can be."""

    def is_increasing(cells: list[str]) -> bool:
        values = [float(cell) for cell in cells if re.fullmatch(r" *\d+(\.\d+)? *", cell)]
        return len(values) >= len(numeric) - 1 >= 5 and all(a < b for a, b in pairwise(values))

    first = rows[line]
    has_word = any(is_word(first[j]) and not _INVALID_NUMBER.fullmatch(first[j]) for j in numeric)
    is_range = first == [str(j) for j in range(len(first))]  # The default names of pandas.
    if has_word or is_range or not first[0].strip():
        return True
    if is_increasing(first) and not is_increasing(rows[max(rows)]):
        return True
    if not any(map(is_word, first)) and not is_increasing(first):
        return False
    raise InputError(
        f"Line {line} ({format_list(first, 4)}) may hold names or data.",
        hint=f"Pass --header-line {line} for names, or --header-line 0 if there is no header.",
    )
