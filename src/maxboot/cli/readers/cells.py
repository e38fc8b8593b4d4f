"""The grammar of text cells: numbers, dates, missing values and words."""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from maxboot.utils.types import Floats, Ints

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A")
MISSING_NUMBERS = {*map(str.lower, MISSING), "none", "missing", "n.a.", "nd", "n.d.", *".-?"}
"""Missing among numbers, although "None" or "-" can be a factor level."""

_MINUS_SIGNS = "\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}"
_ASCII_SIGNS = str.maketrans(_MINUS_SIGNS + "\N{RIGHT SINGLE QUOTATION MARK}", "---'")
_UNIT = (
    r"%|[a-z]{0,2}\$|[¢£¥\u20a0-\u20c0]|kr\.?|fr\.|zł|kč|usd|eur|gbp|chf|jpy|cny|cad|aud|nzd|sek"
    r"|nok|dkk|pln|czk|huf|inr|brl|mxn|zar|krw|sgd|hkd"
)
_NUMBER = re.compile(
    rf"\s*(?P<sign>[-+(]?)(?:(?P<prefix>(?!%)(?:{_UNIT}))\s*)?(?P<inner_sign>[-(]?)"
    r"(?P<digits>(?a:(?:\d+(?:[., ']\d{2,3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|inf|))"
    rf"(?P<inner_closing>[-)]?)(?:\s*(?P<suffix>{_UNIT}))?(?P<closing>[-)]?)\s*",
    re.IGNORECASE,
)
_SIGN_GROUPS = ("sign", "inner_sign", "inner_closing", "closing")
_DIGITS = {  # By decimal mark. Groups of two digits occur in India: 12,34,567.
    mark: re.compile(rf"(\d*|(?!0)\d?\d?\d([{group} ']\d+)*(?<=\d{{3}}))([{mark}]\d*)?(e.+)?|inf")
    for mark, group in (".,", ",.")
}
_EITHER_MARK = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}-\d\d|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} (\d\d?,? )?\d{{4}})([ t,]+\d\d?:\d\d.*)?"
)
_DIGIT_MASK = bytes.maketrans(b"012345678", b"9" * 9)


class Kind(IntEnum):
    """What a cell holds. A number with a unit has a code above NUMBER, one for each unit."""

    MISSING = 0
    WORD = 1
    DATE = 2
    NUMBER = 3


def normalize_text(text: object) -> str:
    """Return one spelling for text that looks the same, without control characters."""
    visible = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]", "", str(text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def to_label(value: object) -> str:
    """Return a cell as a name. The code 1 stays "1" if missing cells made its column a float."""
    return normalize_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def fold_text(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).translate(_ASCII_SIGNS).strip().lower()


def get_pattern(cell: str) -> str:
    """Return the cell with each run of digits replaced, so that S1 and S20 are equal."""
    return re.sub(r"\d+", "9", cell.strip())


def is_number(cell: str) -> bool:
    match = _NUMBER.fullmatch(fold_text(cell))
    return bool(match and match["digits"])


def is_word(cell: str) -> bool:
    return fold_text(cell) not in MISSING_NUMBERS and not is_number(cell)


def is_ambiguous(cell: str, mark: str) -> bool:
    """Return whether ``mark`` could be the decimal mark or the thousands separator."""
    return mark in cell and bool(_EITHER_MARK.fullmatch(cell)) and is_number(cell)


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that most numbers imply, or None if no number implies one."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        marks = re.findall(r"[.,](?=\d)", cell)
        if marks and is_number(cell) and not _EITHER_MARK.fullmatch(cell):
            is_grouping = marks.count(marks[-1]) > 1
            votes[{".": ",", ",": "."}[marks[-1]] if is_grouping else marks[-1]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def parse_cells(cells: pa.Array, decimal: str | None) -> tuple[Floats, Ints]:
    """Return the value (NaN if none) and the `Kind` of each string.

    Cells that differ only in their digits have the same syntax. One example of each such group
    is parsed with a regular expression, and the group is then converted by Arrow.
    """
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    _, offsets, data = cells.buffers()
    masked = pa.py_buffer(data.to_pybytes().translate(_DIGIT_MASK))
    patterns = pa.Array.from_buffers(cells.type, len(cells), [None, offsets, masked])
    # A leading zero rules out a thousands separator, so it is part of the syntax.
    has_leading_zero = np.asarray(pc.match_substring_regex(cells, "^[^0-9]*0"))
    keys = 2 * patterns.dictionary_encode().indices.to_numpy() + has_leading_zero
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    examples = cells.take([group[0] for group in groups]).to_pylist()
    decimal = decimal or detect_decimal_mark(examples)
    values, kinds = np.full(len(cells), np.nan), np.full(len(cells), Kind.WORD, np.int16)
    units = {"": 0}
    for example, group in zip(examples, groups, strict=True):
        folded = fold_text(example)
        match = _NUMBER.fullmatch(example.translate(_ASCII_SIGNS))
        if folded in MISSING_NUMBERS:
            kinds[group] = Kind.MISSING
        elif folded in ("true", "false"):  # Numbers only if the column has no other word.
            values[group] = folded == "true"
        elif _DATE.fullmatch(folded):
            kinds[group] = Kind.DATE
        elif match and _is_well_formed(match, decimal):
            unit = (match["prefix"] or match["suffix"] or "").lower()
            kinds[group] = Kind.NUMBER + units.setdefault(unit, len(units))
            values[group] = _convert_numbers(cells.take(group), example, match, decimal)
    return values, kinds


def _is_well_formed(match: re.Match[str], decimal: str | None) -> bool:
    signs = "".join(match.group(*_SIGN_GROUPS))
    if not match["digits"]:  # The accounting format writes zero as "$-".
        return signs == "-" and bool(match["prefix"] or match["suffix"])
    is_valid = _DIGITS[decimal or "."].fullmatch(match["digits"].lower())
    is_decided = decimal is not None or not is_ambiguous(match[0], ",")
    return bool(is_valid) and is_decided and signs in ("", "+", "-", "()")


def _convert_numbers(
    cells: pa.Array, example: str, match: re.Match[str], decimal: str | None
) -> Floats:
    if not match["digits"]:
        return np.zeros(len(cells))
    start, stop = match.span("digits")
    digits = pc.utf8_slice_codeunits(cells, start, stop)
    separators = ("." if decimal == "," else ",") + " '\N{RIGHT SINGLE QUOTATION MARK}"
    replacements = dict.fromkeys(separators, "") | dict.fromkeys(_MINUS_SIGNS, "-")
    if decimal == ",":
        replacements[","] = "."
    for old, new in replacements.items():
        if old in example[start:stop]:
            digits = pc.replace_substring(digits, old, new)
    is_negative = "".join(match.group(*_SIGN_GROUPS)) in ("-", "()")
    return np.asarray(digits.cast(pa.float64())) * (-1 if is_negative else 1)
