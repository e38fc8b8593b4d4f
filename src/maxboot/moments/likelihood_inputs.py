"""The outcome and the controls of `screen`, for families other than "gaussian"."""

from dataclasses import dataclass
from typing import Self

import numpy as np
lazy import pandas as pd

from maxboot.core.data.factors import encode_factors
from maxboot.core.data.frames import check_same_rows, find_columns, get_row_index, is_series
from maxboot.core.data.missing import as_incomplete_table, find_complete_rows
from maxboot.core.data.options import should_omit_missing
from maxboot.core.data.sources import ArraySource
from maxboot.likelihoods.outcomes import Family, Outcome, make_outcome
from maxboot.likelihoods.risk_sets import Ties
from maxboot.utils.types import Columns, Data, Floats, Ints, Mask, NanPolicy


@dataclass(frozen=True)
class ScreeningInputs:
    """The data of the input rows that are marked in ``rows``."""

    rows: Mask
    outcome: Outcome
    controls: Floats  # (rows, coded controls)
    control_columns: Ints  # the controls that are columns of X
    clusters: Data
    omit_missing: bool
    notes: tuple[str, ...]

    @classmethod
    def from_keywords(
        cls,
        X: Data,
        source: ArraySource,
        family: Family,
        ties: Ties,
        controls: Columns | Data,
        nan_policy: NanPolicy,
        **row_data: Data,
    ) -> Self:
        """Validate the inputs. ``row_data`` holds y, offset, event, strata and clusters."""
        is_table = _is_table(controls, source)
        check_same_rows(X=X, controls=controls if is_table else None, **row_data)
        columns = find_columns(
            [] if is_table or controls is None else controls, source.names, "controls"
        )
        values: Floats = np.empty((source.shape[0], 0))
        if is_table or len(columns):
            coded = (
                encode_factors(controls, "controls").values
                if is_table
                else source.read_block(slice(None), columns)
            )
            values = as_incomplete_table(coded, "controls", nan_policy).values
        omit_missing = should_omit_missing(nan_policy)
        frames = {
            name: pd.DataFrame(data if get_row_index(data) is not None else np.asanyarray(data))
            for name, data in row_data.items()
            if omit_missing and data is not None
        }
        markers = [np.where(frame.isna(), np.nan, 0) for frame in frames.values()]
        rows, notes = find_complete_rows(np.hstack([values, *markers]))
        if not rows.all():
            row_data |= {name: frame[rows].squeeze(axis=1) for name, frame in frames.items()}
        clusters = row_data.pop("clusters")
        outcome = make_outcome(family, ties=ties, **row_data)
        notes = (*outcome.notes, *notes)
        return cls(rows, outcome, values[rows], columns, clusters, omit_missing, notes)


def _is_table(controls: Columns | Data, source: ArraySource) -> bool:
    """Return whether ``controls`` holds data for each row, and not the labels of columns of X."""
    if controls is None or isinstance(controls, str | slice):
        return False
    return is_series(controls) or np.ndim(controls) == 2 or np.shape(controls) == source.shape[:1]
