import numpy as np
import pandas as pd
import polars as pl
import pytest

from maxboot import InputError
from maxboot.likelihoods.outcomes import check_family, make_outcome

BINARY, TIME = np.arange(20) % 2, np.arange(20.0)
LABELS = np.where(BINARY, "sick", "healthy")


@pytest.mark.parametrize(
    "y",
    [
        BINARY.astype(bool),
        BINARY + 1,
        BINARY[:, None],
        LABELS.tolist(),
        pl.Series(LABELS),
        pd.Series(pd.Categorical(np.where(BINARY, "case", "control"), ["control", "case"])),
        pd.Categorical(np.where(BINARY, "case", "control"), ["control", "case"]),
        pl.Series(np.where(BINARY, "case", "control"), dtype=pl.Enum(["control", "case"])),
    ],
)
def test_make_outcome_codes_the_second_class_as_one(y):
    np.testing.assert_array_equal(make_outcome("binomial", y).likelihood.outcome, BINARY)


def test_make_outcome_names_the_classes():
    assert make_outcome("binomial", LABELS).notes == (
        "The odds are those of 'sick' against 'healthy'.",
    )
    assert not make_outcome("binomial", BINARY * 1.0).notes


@pytest.mark.parametrize(
    ("family", "y", "keywords", "message"),
    [
        ("binomial", TIME, {}, "exactly 2 distinct values"),
        ("binomial", np.zeros(20), {}, "exactly 2 distinct values"),
        ("binomial", np.where(BINARY, np.inf, 0), {}, "infinite"),
        ("binomial", np.r_[np.nan, BINARY], {}, "missing"),
        ("binomial", np.ma.masked_array(BINARY, TIME == 3), {}, "missing"),
        ("binomial", TIME < 4, {}, "at least 5 rows in the smaller class; got 4"),
        ("poisson", TIME - 1, {}, "got -1 in row 0"),
        ("poisson", TIME / 2, {}, "got 0.5 in row 1"),
        ("poisson", np.zeros(20), {}, "at least 5 positive counts"),
        ("poisson", TIME, {"offset": 100 * TIME}, "logarithm of an exposure"),
        ("poisson", TIME, {"offset": TIME[1:]}, "lengths differ"),
        ("poisson", TIME, {"event": BINARY}, 'event applies only to family="cox"'),
        ("cox", TIME, {}, "requires event"),
        ("cox", TIME - 1, {"event": BINARY}, "a time of at least 0"),
        ("cox", TIME, {"event": BINARY + 1}, "event must be 0 or 1; got 2"),
        ("cox", TIME, {"event": 0 * BINARY}, "at least 5 events; got 0"),
        ("cox", TIME, {"event": BINARY, "strata": TIME}, "at least 5 events; got 0"),
        ("cox", TIME, {"event": BINARY, "ties": "exact"}, "ties must be one of"),
        ("gamma", TIME, {}, "family must be one of"),
    ],
)
def test_make_outcome_rejects_invalid_input(family, y, keywords, message):
    with pytest.raises(InputError, match=message):
        make_outcome(family, y, **keywords)


def test_check_family_rejects_an_offset_for_a_linear_model():
    with pytest.raises(InputError, match="offset does not apply"):
        check_family("gaussian", offset=TIME, event=None, strata=None)
