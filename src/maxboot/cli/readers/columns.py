"""One column, converted to numbers, dates or labels."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from maxboot.cli.readers.cells import Kind, fold_text, is_ambiguous, to_label
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Floats, Ints, Mask

DECIMAL_HINT = "Pass the decimal mark: --decimal , or --decimal ."
MAX_VARIANT_RATIO = 0.2
"""A spelling this rare, relative to the most frequent one, is a typing error."""

_GENOTYPE = re.compile(r"(([a-z])[/|]?\2)+")
_DAY_AND_MONTH = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{2,4})")
_DATE_NAME = re.compile(
    r"(?i)^(day|month|yyyymm)$|(?<![a-z])(?<!to.)(date|datum|fecha|dob|timestamp)|(?-i:Date)"
)
_EPOCHS = [("D", "1899-12-30", 1e4, 8e4), ("s", "unix", 3e8, 4e9), ("ms", "unix", 3e11, 4e12)]
"""Unit, origin and plausible range of spreadsheet serial numbers and Unix times."""


@dataclass(frozen=True)
class Origin:
    """The file that cells come from, and the noun for its row labels: line, row or sample."""

    path: Path
    row_noun: str = "row"
    is_typed: bool = False
    index_names: tuple[str, ...] = ()

    def describe_cell(self, index: pd.Index, row: int, name: str) -> str:
        return f"{self.row_noun} {index[row]} (data row {row + 1}), column {name!r}"


@dataclass(frozen=True)
class Column:
    cells: pd.Series
    values: Floats
    kinds: Ints
    origin: Origin

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @cached_property
    def encoding(self) -> tuple[Ints, list[str]]:
        """The code of each row (-1 if missing), and the levels with "dose 2" before "dose 10"."""
        try:
            codes, distinct = self.cells.factorize()
        except TypeError:
            raise InputError(f"The column {self.name!r} holds lists or records.") from None
        labels = [to_label(value) for value in distinct.tolist()]
        levels = sorted(set(labels) - {""}, key=get_natural_key)
        ranks = {level: rank for rank, level in enumerate(levels)}
        return np.array([*(ranks.get(label, -1) for label in labels), -1])[codes], levels

    def to_labels(self) -> pd.Series:
        codes, levels = self.encoding
        return pd.Series(
            np.array([*levels, None], object)[codes], self.cells.index, object, self.name
        )

    def encode_factor(self, notes: list[str]) -> tuple[Ints, list[str]]:
        """Return `encoding`, with a rare spelling such as WEST among west merged into its level."""
        codes, levels = self.encoding
        keys = [fold_text(level).rstrip(".,;") for level in levels]
        if len(set(keys)) in (len(keys), 1):  # With one key, case is all that distinguishes levels.
            return codes, levels
        counts, dominant, merged = np.bincount(codes[codes >= 0]), dict[str, int](), []
        targets = np.arange(len(levels))
        for code in np.argsort(-counts, kind="stable").tolist():
            first = dominant.setdefault(keys[code], code)
            if first == code or _GENOTYPE.fullmatch(keys[code]):
                continue
            merged.append(f"{levels[code]!r} and {levels[first]!r}")
            if counts[code] > max(1, MAX_VARIANT_RATIO * counts[first]) or counts[first] < 3:
                hint = f"Use one spelling, or pass --keep {self.name!r} if they are distinct."
                self.reject_cells(codes == code, f"is ambiguous: {merged[-1]} may be equal", hint)
            targets[code] = first
        if merged:
            notes.append(f"In {self.name}, {format_list(merged)} were read as one level.")
        retained, targets = np.unique(targets, return_inverse=True)
        return np.append(targets, -1)[codes], [levels[code] for code in retained]

    def to_numbers(self) -> pd.Series:
        is_invalid = (self.kinds != Kind.MISSING) & np.isnan(self.values)
        hint = "Correct it, or exclude the column with --drop."
        if is_invalid.any() and is_ambiguous(str(self.cells.iloc[is_invalid.argmax()]), ","):
            self.reject_cells(is_invalid, "may have a decimal or a thousands comma", DECIMAL_HINT)
        self.reject_cells(is_invalid, "is not a number", hint)
        units = self.kinds[self.kinds >= Kind.NUMBER]
        is_other = (self.kinds >= Kind.NUMBER) & (
            self.kinds != np.bincount(units, minlength=1).argmax()
        )
        self.reject_cells(is_other, "does not have the unit of the other cells", hint)
        return pd.Series(self.values, self.cells.index, name=self.name)

    def to_dates(self, date_format: str | None) -> pd.Series:
        if date_format is None and (dates := self.decode_numeric_dates()) is not None:
            return dates
        if self.cells.dtype.kind == "M":
            return pd.to_datetime(self.cells, utc=True).dt.tz_localize(None)
        cells = self.cells.map(_to_date_cell).where(self.kinds != Kind.MISSING)
        present = cells.dropna()
        formats = [date_format] if date_format else _list_date_formats(present)
        readings = [
            pd.to_datetime(cells, format=candidate, errors="coerce", utc=True).dt.tz_localize(None)
            for candidate in formats
        ]
        best, *others = sorted(readings, key=lambda dates: dates.isna().sum())
        if any(other.count() == best.count() and not other.equals(best) for other in others):
            raise InputError(
                f"The dates of column {self.name!r}, such as {present.iloc[0]!r}, may have the "
                "day or the month first.",
                hint=f"Pass --date-format {formats[0]!r} or --date-format {formats[1]!r}.",
            )
        is_invalid = (best.isna() & cells.notna()).to_numpy()
        self.reject_cells(is_invalid, "is not a date", "Correct it, or pass --date-format.")
        return best

    def decode_numeric_dates(self) -> pd.Series | None:
        """Return the dates if the numbers are YYYYMMDD, or are serial under a date heading."""
        present = self.values[~np.isnan(self.values)]
        if not len(present) or (self.kinds == Kind.WORD).any():
            return None
        numbers = pd.Series(self.values, self.cells.index, name=self.name)
        low, high, is_named = present.min(), present.max(), _DATE_NAME.search(self.name)
        for scale, date_format in (1e4, "%Y%m%d"), (1e2, "%Y%m"):
            in_range = 1800 * scale <= low <= high < 2200 * scale and not (present % 1).any()
            if in_range and (is_named or scale == 1e4):
                dates = pd.to_datetime(
                    numbers.astype("Int64").astype("str"), format=date_format, errors="coerce"
                )
                return dates if dates.count() == len(present) else None
        for unit, origin, minimum, maximum in _EPOCHS:
            if is_named and minimum <= low <= high <= maximum:
                return pd.to_datetime(numbers, unit=unit, origin=origin)
        return None

    def reject_cells(self, is_invalid: Mask, problem: str, hint: str) -> None:
        if count := int(is_invalid.sum()):
            row = int(is_invalid.argmax())
            location = self.origin.describe_cell(self.cells.index, row, self.name)
            cell = f"{to_label(self.cells.iloc[row])!r} in {location}"
            more = f", like {count - 1:,} more in that column" if count > 1 else ""
            raise InputError(f"{self.origin.path}: {cell} {problem}{more}.", hint=hint)


def get_natural_key(level: str) -> list[object]:
    return [int(part) if j % 2 else part for j, part in enumerate(re.split(r"(\d{1,99})", level))]


def _to_date_cell(cell: object) -> object:
    return to_label(cell) if isinstance(cell, str | int | float) else cell


def _list_date_formats(cells: pd.Series) -> list[str]:
    # Text among a workbook's date cells is what the spreadsheet failed to parse: only ISO is safe.
    if pd.api.types.infer_dtype(cells) != "string" or re.match(r"\d{4}-", cells.iloc[0]):
        return ["ISO8601"]
    match = _DAY_AND_MONTH.match(cells.iloc[0])
    if match is None:
        return ["mixed"]
    mark, year = match[1], "%Y" if len(match[2]) == 4 else "%y"
    time = re.sub(r"\d+:\d+", "%H:%M", cells.iloc[0][match.end() :].replace("%", ""), count=1)
    time = re.sub(r"\.\d+", ".%f", re.sub(r":\d+", ":%S", time, count=1), count=1)
    if re.search("(?i)[ap]m", time):
        time = re.sub("(?i)[ap]m", "%p", time, count=1).replace("%H", "%I")
    orders = [("%d", "%m", year)] if mark == "." else [("%d", "%m", year), ("%m", "%d", year)]
    return [mark.join(order) + time for order in orders]
