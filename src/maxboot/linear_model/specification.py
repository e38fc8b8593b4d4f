"""Validation of the keywords of `linear`, and their translation to a `LinearModel`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from maxboot.core.data.factors import CodedDesign, as_frame, encode_factors
from maxboot.core.data.frames import encode_labels
from maxboot.core.data.tables import as_vector, reject_cells
from maxboot.linear_model.dependence import has_small_levels
from maxboot.linear_model.formulas import INTERCEPT, encode_formula
from maxboot.linear_model.model import LinearModel
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Ints


def reject_bootstrap_synonym(bootstrap: object, synonym: str, expected: str) -> None:
    """Raise `InputError` for the other function's spelling: `linear` and `regress` differ."""
    if isinstance(bootstrap, str) and bootstrap == synonym:
        raise InputError(
            f"bootstrap={synonym!r} is not a choice of this function.",
            parameter="bootstrap",
            value=bootstrap,
            hint=f'To resample rows, pass bootstrap="{expected}".',
        )


def encode_design(X: Data, formula: str | None, baseline: Mapping[Any, Any] | None) -> CodedDesign:
    """Return the design of ``formula``, or else every column of ``X`` and an intercept."""
    if formula is not None:
        return encode_formula(X, formula, baseline)
    design = encode_factors(X, "X", baseline)
    constants = np.flatnonzero((design.values == 1).all(axis=0))
    if len(constants) and design.names[constants[0]] in ("const", "intercept", INTERCEPT):
        index = int(constants[0])  # As statsmodels and patsy add one.
        terms = {name: columns for name, columns in design.terms.items() if index not in columns}
        return replace(design, terms=terms | {INTERCEPT: np.array([index])})
    if INTERCEPT in design.terms:
        message = f"X has a column named {INTERCEPT!r} that is not all ones."
        raise InputError(message, parameter="X", hint="Rename it.")
    return replace(
        design,
        values=np.column_stack([design.values, np.ones(len(design.values))]),
        names=np.append(design.names, INTERCEPT),
        terms=design.terms | {INTERCEPT: np.array([len(design.names)])},
    )


def encode_label_columns(labels: Data, parameter: str) -> tuple[Ints, ...]:
    """Return the integer codes of a vector of labels, or of each column of a table of them."""
    if labels is None:
        return ()
    if np.ndim(labels) == 1:
        return (encode_labels(labels, parameter),)
    if isinstance(labels, np.ndarray) and labels.ndim == 2:  # Large integers must stay exact.
        return tuple(encode_labels(column, parameter) for column in labels.T)
    frame = as_frame(labels, parameter)
    return tuple(encode_labels(column, parameter) for _, column in frame.items())


def encode_clusters(clusters: Data) -> tuple[Ints, ...]:
    """Return at most two clusterings, the one with fewer clusters first."""
    clusterings = sorted(encode_label_columns(clusters, "clusters"), key=np.max)
    if len(clusterings) > 2:
        message = f"clusters must have one or two columns; got {len(clusterings)}."
        raise InputError(message, parameter="clusters", value=len(clusterings))
    return tuple(clusterings)


def check_sample_weight(sample_weight: Data) -> Floats | None:
    if sample_weight is None:
        return None
    weight = as_vector(sample_weight, "sample_weight")
    if weight.min() < 0 or not weight.any():
        raise InputError(
            f"sample_weight must be non-negative and not all zero; its minimum is {weight.min()}.",
            parameter="sample_weight",
            value=float(weight.min()),
        )
    return weight


def omit_incomplete_rows(
    design: CodedDesign, weight: Floats | None, omit_missing: bool
) -> tuple[Floats, Floats | None, tuple[str, ...]]:
    """Return a finite copy of the design, weights that are 0 in its incomplete rows, and a note."""
    is_missing = np.isnan(design.values)
    if not omit_missing:
        hint = 'Impute them, or pass nan_policy="omit" to leave out those rows.'
        reject_cells(design.values, is_missing, design.names, "X", hint)
    values, is_complete = np.where(is_missing, 0, design.values), ~is_missing.any(axis=1)
    if is_complete.all():
        return values, weight, ()
    weight = is_complete * (1.0 if weight is None else weight)
    if not weight.any():
        raise InputError("Every row of X has a missing cell.", parameter="X")
    count = format_count(int(np.sum(~is_complete)), "row")
    return values, weight, (f"Omitted {count} with missing cells in X.",)


def absorb_small_levels(model: LinearModel, design: CodedDesign) -> LinearModel:
    """Absorb untested factors with a few rows in each level, such as subjects or matched sets."""
    is_tested = model.contrasts.any(axis=0)
    if INTERCEPT not in design.terms or is_tested[design.terms[INTERCEPT]].any():
        return model
    is_kept, absorb = np.ones(len(design.names), bool), list(model.absorb)
    for term, factor in design.factors.items():
        codes = factor.codes.clip(0)  # A row with a missing level has weight 0.
        if not is_tested[design.terms[term]].any() and has_small_levels(codes):
            is_kept[design.terms[term]] = False
            absorb.append(codes)
    if is_kept.all():
        return model
    X, contrasts = model.X[:, is_kept], model.contrasts[:, is_kept]
    return replace(model, X=X, contrasts=contrasts, absorb=tuple(absorb))
