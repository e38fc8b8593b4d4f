"""Validation of an outcome, and construction of its likelihood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy import pandas as pd

from maxboot.core.data.factors import as_frame
from maxboot.core.data.frames import check_same_rows, encode_labels
from maxboot.core.data.options import check_choice
from maxboot.core.data.tables import as_vector
from maxboot.likelihoods.base import MAX_EXPONENT, Likelihood
from maxboot.likelihoods.binomial import BinomialLikelihood
from maxboot.likelihoods.cox import CoxLikelihood
from maxboot.likelihoods.poisson import PoissonLikelihood
from maxboot.likelihoods.risk_sets import Ties
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Data, Floats, Mask

type Family = Literal["gaussian", "binomial", "poisson", "cox"]

MIN_EVENTS = 5
MAX_COUNT = 1e15
MAX_OFFSET_RANGE = MAX_EXPONENT / 3


@dataclass(frozen=True)
class Outcome:
    """A likelihood, and remarks on how its data were coded."""

    likelihood: Likelihood
    notes: tuple[str, ...] = ()


def check_family(
    family: Family, *, offset: Data, event: Data, strata: Data, ties: Ties = "efron"
) -> None:
    """Raise `InputError` for a keyword that ``family`` lacks or does not take."""
    check_choice(family, "family", Family)
    check_choice(ties, "ties", Ties)
    if family == "gaussian" and offset is not None:
        message = 'offset does not apply to family="gaussian".'
        hint = 'Pass family="poisson" for rates, or subtract the offset from y.'
        raise InputError(message, parameter="offset", hint=hint)
    cox_keywords = {"event": event, "strata": strata, "ties": None if ties == "efron" else ties}
    for parameter, value in cox_keywords.items():
        if family != "cox" and value is not None:
            message = f'{parameter} applies only to family="cox"; got family={family!r}.'
            raise InputError(message, parameter=parameter)
    if family == "cox" and event is None:
        hint = "Pass 1 for each observed event and 0 for each censored time."
        raise InputError('family="cox" requires event.', parameter="event", hint=hint)


def make_outcome(
    family: Family,
    y: Data,
    *,
    offset: Data = None,
    event: Data = None,
    strata: Data = None,
    ties: Ties = "efron",
) -> Outcome:
    """Validate the outcome of a family other than "gaussian"."""
    check_family(family, offset=offset, event=event, strata=strata, ties=ties)
    check_same_rows(y=y, offset=offset, event=event, strata=strata)
    offsets = np.zeros(len(y)) if offset is None else _as_offset(offset)
    notes: tuple[str, ...] = ()
    likelihood: Likelihood
    if family == "binomial":
        indicators, notes = _encode_classes(y)
        likelihood = BinomialLikelihood(indicators, offsets)
    elif family == "poisson":
        counts = as_vector(y, "y")
        is_count = (counts >= 0) & (counts <= MAX_COUNT) & (counts % 1 == 0)
        hint = "For rates, pass the counts, and the logarithm of the exposure as offset."
        _check_values(counts, is_count, "y", f"an integer from 0 to {MAX_COUNT:g}", hint)
        likelihood = PoissonLikelihood(counts, offsets)
    else:
        if (np.asarray(y).dtype.kind) in "mM":
            hint = "Divide the durations by a unit, as in y / pandas.Timedelta(days=1)."
            message = "y must be numeric times to an event; got dates or timedeltas."
            raise InputError(message, parameter="y", hint=hint)
        time, events = as_vector(y, "y"), as_vector(event, "event")
        _check_values(time, time >= 0, "y", "a time of at least 0")
        hint = "Pass 1 for each observed event and 0 for each censored time."
        _check_values(events, np.isin(events, (0, 1)), "event", "0 or 1", hint)
        codes = np.zeros(len(time), np.intp) if strata is None else encode_labels(strata, "strata")
        likelihood = CoxLikelihood(time, events == 1, codes, offsets, ties)
    if (count := likelihood.event_count) < MIN_EVENTS:
        parameter = "event" if family == "cox" else "y"
        message = (
            f"{parameter} must have at least {MIN_EVENTS} {likelihood.event_name}; got {count}."
        )
        raise InputError(message, parameter=parameter, value=count)
    return Outcome(likelihood, notes)


def _as_offset(offset: Data) -> Floats:
    values = as_vector(offset, "offset")
    if values.max() > values.min() + MAX_OFFSET_RANGE:
        raise InputError(
            f"offset must have a range of at most {MAX_OFFSET_RANGE:g}; got {values.min():g} to "
            f"{values.max():g}.",
            parameter="offset",
            hint="It is added to the linear predictor: pass the logarithm of an exposure.",
        )
    return values


def _encode_classes(y: Data) -> tuple[Floats, tuple[str, ...]]:
    """Code the second of two sorted labels, or of two categories, as 1."""
    labels = as_frame(pd.Series(y) if isinstance(y, pd.Categorical) else y, "y")
    if labels.shape[1] != 1:
        raise InputError(f"y must be one column; its shape is {labels.shape}.", parameter="y")
    column = labels.iloc[:, 0]
    encode_labels(column, "y")  # Rejects missing labels.
    codes, classes = pd.factorize(column, sort=True)
    if len(classes) != 2:
        raise InputError(
            f'y must have exactly 2 distinct values for family="binomial"; got {len(classes)} '
            f"({format_list(classes)}).",
            parameter="y",
            hint="Pass one row for each trial, coded 0 or 1.",
        )
    baseline, event = classes.tolist()
    is_indicator = (baseline, event) == (0, 1)
    notes = () if is_indicator else (f"The odds are those of {event!r} against {baseline!r}.",)
    return codes.astype(float), notes


def _check_values(
    values: Floats, is_valid: Mask, parameter: str, requirement: str, hint: str | None = None
) -> None:
    if not is_valid.all():
        row = int(is_valid.argmin())
        message = f"{parameter} must be {requirement}; got {values[row]:g} in row {row}."
        raise InputError(message, parameter=parameter, value=float(values[row]), hint=hint)
