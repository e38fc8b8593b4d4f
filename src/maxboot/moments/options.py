"""The validated keywords of `means`, `screen`, `covariances` and `from_influence`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from maxboot.core.data.frames import get_row_index, is_frame
from maxboot.core.data.options import (
    check_alternative,
    check_block_length,
    check_choice,
    should_omit_missing,
)
from maxboot.core.data.sources import ArraySource
from maxboot.core.resampling.executors import Executor
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Alternative, BlockLength, Data, Floats, Names, NanPolicy, Seed

type Bootstrap = Literal["empirical", "single", "wild", "permutation"]
type NonPermutationBootstrap = Literal["empirical", "single", "wild"]


@dataclass(frozen=True, kw_only=True)
class Options:
    bootstrap: Bootstrap
    studentize: bool
    alternative: Alternative
    weights: Data
    clusters: Data
    block_length: BlockLength
    nan_policy: NanPolicy
    n_resamples: int | None
    rng: Seed
    executor: Executor

    def __post_init__(self) -> None:
        check_choice(self.bootstrap, "bootstrap", Bootstrap)
        check_choice(self.studentize, "studentize", (True, False))
        should_omit_missing(self.nan_policy)
        check_alternative(self.alternative)
        if self.is_permutation and self.weights is not None:
            message = 'weights must be None with bootstrap="permutation".'
            raise InputError(message, parameter="weights")
        if check_block_length(self.block_length) is None:
            return
        if self.clusters is not None:
            message = "clusters and block_length both group the rows."
            raise InputError(message, parameter="block_length", hint="Pass only one of them.")
        if not isinstance(self.weights, str | None):
            message = "weights can't be an array if block_length is given."
            raise InputError(message, parameter="weights", hint="Pass the blocks as clusters.")

    @property
    def resamples_rows(self) -> bool:
        return self.bootstrap in ("empirical", "single")

    @property
    def is_permutation(self) -> bool:
        return self.bootstrap == "permutation"

    @property
    def has_grouped_rows(self) -> bool:
        return self.clusters is not None or self.block_length not in (None, 1)

    @property
    def requires_nonzero_variance(self) -> bool:
        """Only a studentized bootstrap fails on resamples that have almost no variance."""
        return self.studentize and not self.is_permutation


def broadcast_null(null: Data, names: Names) -> Floats:
    """Validate a number, or one for each column. A pandas series must be in the columns' order."""
    try:
        values = np.broadcast_to(np.array(null, dtype=float), len(names))
    except TypeError, ValueError:
        message = f"null must be a number, or one for each of the {len(names):,} columns."
        raise InputError(message, parameter="null") from None
    if not np.isfinite(values).all():
        raise InputError("null must be finite.", parameter="null")
    if (index := get_row_index(null)) is not None:
        labels, expected = index.tolist(), names.tolist()
        if labels != expected and set(labels) == set(expected):
            message = "null lists the columns in another order."
            raise InputError(message, parameter="null", hint="Reindex it to match.")
    return values


def get_common_names(X: Data, Y: Data, first: ArraySource, second: ArraySource) -> Names:
    """Return the column names of two samples, which must agree."""
    hint = "Pass the same columns in the same order."
    if first.shape[1] != second.shape[1]:
        message = f"X has {first.shape[1]:,} columns and Y has {second.shape[1]:,}."
        raise InputError(message, parameter="Y", hint=hint)
    if not is_frame(Y):
        return first.names
    if is_frame(X) and (differs := first.names != second.names).any():
        message = (
            f"X has {format_list(first.names[differs], 3)} where Y has "
            f"{format_list(second.names[differs], 3)}."
        )
        raise InputError(message, parameter="Y", hint=hint)
    return second.names
