"""The data of a regression, reduced to the rows that are analyzed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from maxboot.core.data.factors import as_frame
from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.options import should_omit_missing
from maxboot.linear_model.specification import check_sample_weight, encode_label_columns
from maxboot.regression.design import Design
from maxboot.regression.nuisance import Nuisance
from maxboot.regression.predictors import Predictors
from maxboot.regression.standardize import MIN_ROWS
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Columns, Data, Ints, Mask, NanPolicy


@dataclass(frozen=True)
class RegressionInputs:
    predictors: Predictors
    prepared: Design | None  # the caller's design
    targets: Ints
    controls: Ints
    row_data: dict[str, Data]  # y and the other keywords with an entry for each row
    nuisance: Nuisance
    notes: tuple[str, ...]

    @classmethod
    def from_keywords(
        cls,
        X: Data | Design,
        targets: Columns,
        controls: Columns,
        nan_policy: NanPolicy,
        baseline: Mapping[Any, Any] | None,
        **row_data: Data,
    ) -> Self:
        """Validate the inputs, and drop rows that are incomplete or have zero weight."""
        omit_missing = should_omit_missing(nan_policy)
        prepared = X if isinstance(X, Design) else None
        if prepared is not None and baseline:
            raise InputError(
                "baseline can't be combined with a Design, whose factors are already coded.",
                parameter="baseline",
                hint="Build the Design from a category column with the baseline level first.",
            )
        predictors = Predictors.from_data(X, baseline) if prepared is None else prepared.predictors
        check_same_rows(X=predictors.rows, **row_data)
        is_incomplete = predictors.find_incomplete_rows(omit_missing)
        if omit_missing:
            for name, data in row_data.items():
                if data is not None:
                    is_incomplete |= _convert_to_frame(data, name).isna().to_numpy().any(axis=1)
        is_kept, notes = ~is_incomplete, []
        if is_incomplete.any():
            omitted = format_count(int(is_incomplete.sum()), "row")
            notes.append(f"Omitted {omitted} with missing cells.")
            if is_kept.sum() < MIN_ROWS:
                raise InputError(
                    f"At least {MIN_ROWS} rows must have no missing cell; got {is_kept.sum()}.",
                    parameter="nan_policy",
                    hint="Impute the missing cells, or drop the columns that have most of them.",
                )

        weight = check_sample_weight(
            _select_rows(row_data["sample_weight"], "sample_weight", is_kept)
        )
        if weight is not None:
            if not weight.all():
                notes.append(
                    f"Omitted {format_count(int(np.sum(weight == 0)), 'row')} of weight 0."
                )
            is_kept[is_kept] = weight > 0
            weight = weight[weight > 0] / weight.max()
            weight /= weight.mean()
        if not is_kept.all():
            predictors = predictors.select_rows(is_kept)
            row_data = {name: _select_rows(data, name, is_kept) for name, data in row_data.items()}
        absorb = encode_label_columns(row_data["absorb"], "absorb")
        has_targets, has_controls = targets is not None, controls is not None
        return cls(
            predictors,
            prepared,
            predictors.find_targets(targets) if has_targets or not prepared else prepared.targets,
            predictors.find_controls(controls)
            if has_controls or not prepared
            else prepared.requested_controls,
            row_data,
            Nuisance(len(predictors.table.values), absorb, weight),
            tuple(notes),
        )

    def make_design(self) -> Design:
        """Return the caller's design if it still applies, or else one with its settings."""
        prepared = self.prepared
        if prepared is None:
            return Design.from_predictors(self.predictors, self.nuisance, self.controls)
        if prepared.predictors is self.predictors and self.nuisance.is_intercept:
            return prepared.with_control_indices(self.controls)
        return Design.from_predictors(
            self.predictors, self.nuisance, self.controls, prepared.alpha, prepared.restricted
        )


def _convert_to_frame(data: Data, parameter: str) -> pd.DataFrame:
    if isinstance(data, np.ndarray | list | tuple) and np.ndim(data) <= 2:
        return pd.DataFrame(data)  # Integer labels stay exact.
    return as_frame(data, parameter)


def _select_rows(data: Data, parameter: str, is_kept: Mask) -> Data:
    if data is None or is_kept.all():
        return data
    frame = _convert_to_frame(data, parameter).iloc[is_kept].reset_index(drop=True)
    return frame.iloc[:, 0] if frame.shape[1] == 1 else frame
