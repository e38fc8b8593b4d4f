"""Seeded property tests of the parsers."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maxboot import InputError
from maxboot.cli.readers.cells import Kind, parse_cells

QUICK = settings(
    max_examples=100,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
TOKENS = [
    *'ab-;" 1\t',
    "",
    "2.5",
    "3,5",
    "NA",
    "1/2/2024",
    "inf",
    "Total",
    "5%",
    "20240101",
    "True",
]


@QUICK
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]),
    st.sampled_from(["{}", "{} €", "${}", "CHF {}", "{}%", " {} "]),
    st.sampled_from(["-{}", "\N{MINUS SIGN}{}", "({})", "{}-"]),
)
def test_parse_cells_inverts_formatting(cents, marks, unit, negative):
    digits = (f"{abs(x) / 100:,.2f}".translate(str.maketrans(",.", marks)) for x in cents)
    signed = (negative.format(x) if sign < 0 else x for x, sign in zip(digits, cents, strict=True))
    values, kinds = parse_cells(pa.array(map(unit.format, signed)), None)
    np.testing.assert_array_equal(values, np.array(cents) / 100)
    assert len(set(kinds)) == 1


@QUICK
@given(
    st.lists(st.text("019.,-e($% kr'\N{MINUS SIGN}٣", max_size=7), min_size=1),
    st.sampled_from(".,"),
)
def test_parse_cells_equals_parsing_each_cell(cells, decimal):
    values, kinds = parse_cells(pa.array(cells), decimal)
    np.testing.assert_array_equal(
        values, [parse_cells(pa.array([x]), decimal)[0][0] for x in cells]
    )
    np.testing.assert_array_equal(np.isnan(values), kinds < Kind.NUMBER)


@QUICK
@given(st.lists(st.lists(st.sampled_from(TOKENS), max_size=4)), st.booleans())
def test_read_dataset_gives_finite_numbers_or_input_error(read_file, rows, transpose):
    with suppress(InputError):
        dataset = read_file("\n".join(map(",".join, rows)), transpose=transpose)
        [matrix] = dataset.select_complete_rows(dataset.read_predictors())
        assert np.isfinite(matrix.to_numpy()).all()
