"""Designs from Wilkinson formulas, through formulaic."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import formulaic
lazy from formulaic.errors import FormulaicError
lazy from formulaic.parser.types import Factor as FormulaFactor

from maxboot.core.data.factors import CodedDesign, Factor, as_frame, convert_factors
from maxboot.core.data.tables import as_table
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats, Ints

INTERCEPT = "Intercept"


def encode_formula(X: Data, formula: str, baseline: Mapping[Any, Any] | None) -> CodedDesign:
    """Evaluate the right-hand side ``formula`` on the columns of ``X``.

    Only the formula is code. Column names and levels are looked up, never evaluated.
    """
    if not isinstance(formula, str):
        message = f"formula must be a string; got {formula!r}."
        raise InputError(message, parameter="formula", value=formula)
    frame = convert_factors(as_frame(X, "X"), baseline).rename(columns=str).reset_index(drop=True)
    _parse_formula(formula, {"__formulaic_variables_available__": list(frame)})
    with _translate_errors(formula), np.errstate(all="ignore"):
        matrix = formulaic.model_matrix(formula, frame, context={}, na_action="drop")
    if not matrix.shape[1]:
        raise InputError(f"formula {formula!r} has no terms.", parameter="formula", value=formula)

    spec = matrix.model_spec
    # Rows that formulaic dropped come back as missing cells, for nan_policy to decide.
    values = as_table(matrix.__wrapped__.reindex(frame.index), "X", allow_nan=True).values
    names = np.array(spec.column_names, object)
    terms: dict[Any, Ints] = {}
    factors = {}
    for term, indices in spec.term_indices.items():
        name = INTERCEPT if term == "1" else ":".join(factor.expr for factor in term.factors)
        terms[name] = columns = np.array(indices, np.intp)
        for factor in term.factors:
            if factor in spec.factor_contrasts:
                names[columns] = [
                    _rename_indicator(label, factor, spec) for label in names[columns]
                ]
        if len(term.factors) == 1 and (state := spec.factor_contrasts.get(term.factors[0])):
            coding = state.get_coding_matrix(reduced_rank=len(columns) < len(state.levels))
            factors[name] = _make_coded_factor(state.levels, np.asarray(coding), values[:, columns])
    return CodedDesign(values, names, terms, factors)


def find_variables(formula: str) -> list[str]:
    """Return the names of the columns that ``formula`` refers to."""
    parsed = _parse_formula(formula, {})
    with _translate_errors(formula):
        return sorted(map(str, parsed.required_variables))


def _parse_formula(formula: str, context: dict[str, Any]) -> formulaic.SimpleFormula:
    with _translate_errors(formula):
        parsed = formulaic.Formula.from_spec(formula, context=context)
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError(
            f"formula must have a right-hand side only; got {formula!r}.",
            parameter="formula",
            value=formula,
            hint='Write only the terms, such as "arm + age". The outcomes are passed separately.',
        )
    return parsed


@contextmanager
def _translate_errors(formula: str) -> Iterator[None]:
    try:
        yield
    except (FormulaicError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"formula {formula!r} can't be evaluated: {str(error).splitlines()[0]}",
            parameter="formula",
            value=formula,
            hint="Enclose a column name in backticks if it has spaces or symbols.",
        ) from None


def _rename_indicator(label: str, factor: FormulaFactor, spec: Any) -> str:
    """Turn ``arm[T.b]`` into ``arm=b``, the name that the column has without a formula."""
    for level in spec.factor_contrasts[factor].levels:
        for pattern in (f"{factor.expr}[T.{level}]", f"{factor.expr}[{level}]"):
            label = label.replace(pattern, f"{factor.expr}={level}")
    return label


def _make_coded_factor(levels: list[Any], coding: Floats, values: Floats) -> Factor:
    """Move the level that treatment coding omits to the front, and recover each row's level."""
    order = np.argsort(coding.any(axis=1), kind="stable")
    coding = coding[order]
    distances = np.square(coding).sum(axis=1) - 2 * np.nan_to_num(values) @ coding.T
    return Factor([levels[index] for index in order], distances.argmin(axis=1), coding)
