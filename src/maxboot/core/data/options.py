"""Validation of scalar options."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeAliasType, get_args

import numpy as np

from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, BlockLength, NanPolicy, Seed


def make_option_error(parameter: str, requirement: str, value: object) -> InputError:
    """Return the error "``parameter`` must be ``requirement``; got ``value``."."""
    message = f"{parameter} must be {requirement}; got {value!r}."
    return InputError(message, parameter=parameter, value=value)


def check_choice[Option](value: Option, parameter: str, choices: object) -> Option:
    """Check ``value`` against a sequence of choices, or against an alias of a ``Literal``."""
    if isinstance(choices, TypeAliasType):
        choices = get_args(choices.__value__)
    assert isinstance(choices, Sequence)
    if not isinstance(value, str | bool | None) or value not in choices:
        raise make_option_error(parameter, f"one of {', '.join(map(repr, choices))}", value)
    return value


def check_alternative(alternative: Alternative) -> Alternative:
    return check_choice(alternative, "alternative", Alternative)


def should_omit_missing(nan_policy: NanPolicy) -> bool:
    return check_choice(nan_policy, "nan_policy", NanPolicy) == "omit"


def check_block_length(block_length: BlockLength) -> BlockLength:
    if block_length is None:
        return None
    if isinstance(block_length, str):
        return check_choice(block_length, "block_length", ("auto",))
    return check_count(block_length, "block_length")


def check_count(value: object, parameter: str, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise make_option_error(parameter, f"an integer, at least {minimum}", value)
    return int(value)


def check_positive(value: object, parameter: str, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (0 < number < np.inf or (or_zero and number == 0)):
        requirement = "zero or a positive number" if or_zero else "a positive number"
        raise make_option_error(parameter, requirement, value)
    return number


def check_level(level: object, parameter: str = "level") -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise make_option_error(parameter, "between 0 and 1, such as 0.95", level)
    return float(level)


def as_seed(rng: Seed) -> int:
    """Reduce ``rng`` to the integer that reproduces the run."""
    if rng is None or isinstance(
        rng, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence
    ):
        return int(np.random.default_rng(rng).integers(2**48))
    return check_count(rng, "rng", minimum=0)
