"""The ``nan_policy`` keyword of functions that need complete rows."""

import numpy as np

from maxboot.core.data.options import should_omit_missing
from maxboot.core.data.tables import Table, as_table
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Mask, NanPolicy


def as_incomplete_table(
    data: Data, parameter: str, nan_policy: NanPolicy, *, allow_empty_columns: bool = False
) -> Table:
    """Validate a table, accepting missing cells only if ``nan_policy`` omits their rows."""
    return as_table(
        data,
        parameter,
        allow_nan=should_omit_missing(nan_policy),
        allow_empty_columns=allow_empty_columns,
        hint='Impute them, or pass nan_policy="omit" to leave out rows with missing cells.',
    )


def find_complete_rows(values: Floats) -> tuple[Mask, tuple[str, ...]]:
    """Return the mask of rows without missing cells, and a note if any row is incomplete."""
    complete = np.asarray(~np.isnan(values).any(axis=1))
    omitted_count = len(values) - int(complete.sum())
    if not omitted_count:
        return complete, ()
    return complete, (f"Omitted {format_count(omitted_count, 'row')} with missing cells.",)
