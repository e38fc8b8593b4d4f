"""Validation of the data arguments of `smooth`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from maxboot.core.data.factors import as_frame, encode_factors
from maxboot.core.data.frames import (
    check_same_rows,
    encode_labels,
    get_column_names,
    is_series,
)
from maxboot.core.data.tables import as_table
from maxboot.selection.magnitude import check_magnitude
from maxboot.smoothing.axes import MAX_AXES, as_numbers, find_origin, split_columns
from maxboot.smoothing.sample import Sample
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Ints

MAX_GROUPS = 50
MAX_CONTROLS = 500
OMIT_HINT = 'Pass nan_policy="omit" to drop rows with missing values.'


@dataclass(frozen=True, eq=False)
class Inputs:
    """The complete rows. ``groups`` maps each label of ``by``, or None, to its row indices."""

    x: dict[str, Floats]
    origins: list[Any]
    y: Floats
    y_name: str
    groups: dict[Any, Ints]
    controls: dict[Any, Floats]
    clusters: Ints | None
    notes: tuple[str, ...]

    @classmethod
    def from_data(
        cls, x: Data, y: Data, *, by: Data, controls: Data, clusters: Data, omit: bool
    ) -> Self:
        columns = split_columns(x, "x")
        if not 1 <= len(columns) <= MAX_AXES:
            message = f"x must have 1 to {MAX_AXES} columns; got {len(columns)} columns."
            raise InputError(message, parameter="x")
        check_same_rows(x=x, y=y, by=by, controls=controls, clusters=clusters)
        origins = [find_origin(column) for column in columns.values()]
        numbers = {
            name: as_numbers(
                column, origin, "x" if len(columns) == 1 else f"x[{name!r}]", allow_nan=omit
            )
            for (name, column), origin in zip(columns.items(), origins, strict=True)
        }
        response = as_numbers(y, None, "y", allow_nan=omit)
        labels = None if by is None else _as_labels(by, omit)
        frame = None if controls is None else as_frame(controls, "controls")

        kept = ~np.isnan([response, *numbers.values()]).any(axis=0)
        if labels is not None:
            kept &= ~labels.isna()
        if frame is not None and omit:
            kept &= frame.notna().to_numpy().all(axis=1)
        if not kept.any():
            raise InputError("Every row has a missing value.", parameter="nan_policy")
        omitted = format_count(len(kept) - int(kept.sum()), "row")
        if clusters is not None:
            clusters = encode_labels(encode_labels(clusters, "clusters")[kept], "clusters")
        y_names = get_column_names(y, "y")
        return cls(
            x={name: column[kept] for name, column in numbers.items()},
            origins=origins,
            y=check_magnitude(response[kept], "y"),
            y_name="y" if y_names is None else str(y_names[0]),
            groups={None: np.arange(kept.sum())} if labels is None else _find_groups(labels[kept]),
            controls={} if frame is None else _encode_controls(frame.loc[kept]),
            clusters=clusters,
            notes=() if kept.all() else (f"Omitted {omitted} with missing values.",),
        )

    def make_sample(self, rows: Ints) -> Sample:
        x = {name: column[rows] for name, column in self.x.items()}
        sample = Sample.from_arrays(x, self.origins, self.y[rows], self.y_name)
        return sample if self.clusters is None else sample.with_clusters(self.clusters[rows])


def _as_labels(by: Data, allow_missing: bool) -> pd.Categorical:
    """Return the labels with their levels sorted, or in the order of their categories."""
    if np.ndim(by) != 1:
        raise InputError("by must hold one label for each row.", parameter="by")
    labels = pd.Categorical(as_frame(by, "by").iloc[:, 0] if is_series(by) else by)
    if not allow_missing and labels.isna().any():
        message = f"by has a missing label in row {labels.isna().argmax()}."
        raise InputError(message, parameter="by", hint=OMIT_HINT)
    return labels


def _find_groups(labels: pd.Categorical) -> dict[Any, Ints]:
    labels = labels.remove_unused_categories()
    levels = labels.categories.tolist()
    if len(levels) > MAX_GROUPS:
        raise InputError(
            f"by must have at most {MAX_GROUPS} groups; got {len(levels):,}.",
            parameter="by",
            hint="For repeated measures on many subjects, use clusters.",
        )
    return {level: np.flatnonzero(labels.codes == code) for code, level in enumerate(levels)}


def _encode_controls(frame: pd.DataFrame) -> dict[Any, Floats]:
    design = encode_factors(frame, "controls")
    values = as_table(design.values, "controls", hint=OMIT_HINT).values
    if len(design.names) > MAX_CONTROLS:
        raise InputError(
            f"controls may have {MAX_CONTROLS} columns once coded; got {len(design.names):,}.",
            parameter="controls",
            hint="For a subject identifier, use clusters.",
        )
    return dict(zip(design.names.tolist(), values.T, strict=True))
