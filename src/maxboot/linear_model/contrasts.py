"""The ``test`` and ``compare`` keywords: which linear combinations of coefficients to test."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np

from maxboot.core.data.factors import CodedDesign, Factor
from maxboot.core.data.options import make_option_error
from maxboot.linear_model.formulas import INTERCEPT
from maxboot.utils.errors import Caveat, InputError
from maxboot.utils.formatting import format_list, suggest_name
from maxboot.utils.memory import require_memory
from maxboot.utils.types import Floats

type Compare = Literal["baseline", "pairs", "any"]


class Hypothesis(NamedTuple):
    """One row of coefficient weights for a t test; one or more for an F test."""

    name: Any
    weights: Floats  # (contrasts, coefficients)
    term: Any = None  # the factor, if a level is compared with its baseline
    level: Any = None
    baseline: Any = None


def make_hypotheses(design: CodedDesign, test: Any, compare: Compare) -> list[Hypothesis]:
    """Resolve ``test`` against the design's terms, coefficients and levels."""
    if isinstance(test, Mapping):
        if compare == "pairs":
            raise make_option_error("compare", "'baseline' or 'any' for named contrasts", compare)
        hypotheses = [_make_named_contrast(design, *item) for item in test.items()]
        if compare == "any" and hypotheses:
            name = ", ".join(str(hypothesis.name) for hypothesis in hypotheses)
            hypotheses = [_join_hypotheses(name, hypotheses)]
    else:
        if test is None:
            test = [term for term in design.terms if term != INTERCEPT]
        is_collection = isinstance(test, Iterable) and not isinstance(test, str)
        terms = dict.fromkeys(
            _find_term(design, item) for item in (test if is_collection else [test])
        )
        hypotheses = [item for term in terms for item in _expand_term(design, term, compare)]
    if not hypotheses:
        raise InputError("test must name at least one term of the model.", parameter="test")
    return list({hypothesis.name: hypothesis for hypothesis in hypotheses}.values())


def list_slope_caveats(
    design: CodedDesign, hypotheses: list[Hypothesis], compare: Compare
) -> list[str]:
    """Return a caveat if ``compare`` asks for the levels of a numeric column of integer codes."""
    if compare == "baseline":
        return []
    terms = [
        name
        for name, *_ in hypotheses
        if name not in design.factors
        and len(design.terms.get(name, ())) == 1
        and _has_integer_codes(design.values[:, design.terms[name]])
    ]
    if not terms:
        return []
    return [
        Caveat(
            f"Only a linear slope was tested for {format_list(terms)}, whose values are numeric. "
            "To compare the levels, use the category dtype or baseline (--categorical on the "
            "command line)."
        )
    ]


def _has_integer_codes(values: Floats) -> bool:
    """With two levels, the slope is the comparison of the levels."""
    levels = np.unique(values[~np.isnan(values)])
    return bool(2 < len(levels) <= len(values) / 2 and (levels == levels.round()).all())


def _find_term(design: CodedDesign, requested: Any) -> Any:
    """Return the name of a term or coefficient. An integer that is neither is a term's index."""
    names = [*design.terms, *design.names]
    if requested in names:
        return requested
    if isinstance(requested, str):
        for name in names:  # The factors of an interaction may come in any order.
            if _normalize_name(name) == _normalize_name(requested):
                return name
    terms = [term for term in design.terms if term != INTERCEPT]
    if isinstance(requested, Integral) and -len(terms) <= int(requested) < len(terms):
        return terms[int(requested)]
    raise InputError(
        f"test: no term or coefficient is named {requested!r}.",
        parameter="test",
        value=requested,
        hint=suggest_name(requested, names),
    )


def _normalize_name(name: Any) -> list[str]:
    """Also accept the spelling ``arm[T.b]``, which statsmodels and formulaic use."""
    parts = (part.strip(" `") for part in str(name).split(":"))
    return sorted(part.replace("[T.", "=").removesuffix("]") for part in parts)


def _expand_term(design: CodedDesign, term: Any, compare: Compare) -> list[Hypothesis]:
    factor = design.factors.get(term)
    if factor is not None and len(factor.levels) > 1:
        levels, coding = factor.levels, _get_level_weights(design, term, factor)
        if compare == "pairs":
            subject, hint = f"All pairs of the levels of {term!r}", 'Pass compare="baseline".'
            require_memory(16 * len(levels) ** 2 * len(design.values), subject, hint)
            return [
                Hypothesis(f"{term}={levels[j]} vs {levels[i]}", coding[[j]] - coding[i])
                for i, j in combinations(range(len(levels)), 2)
            ]
        hypotheses = [
            Hypothesis(f"{term}={level}", coding[[index]] - coding[0], term, level, levels[0])
            for index, level in enumerate(levels[1:], 1)
        ]
    else:
        columns = design.terms.get(
            term, [index for index, name in enumerate(design.names) if name == term]
        )
        hypotheses = [
            Hypothesis(design.names[column], np.eye(1, len(design.names), column))
            for column in columns
        ]
    return [_join_hypotheses(term, hypotheses)] if compare == "any" and hypotheses else hypotheses


def _join_hypotheses(name: Any, hypotheses: list[Hypothesis]) -> Hypothesis:
    """Stack the contrasts for an F test, skipping any that the earlier ones imply."""
    weights = np.vstack([hypothesis.weights for hypothesis in hypotheses])
    ranks = [np.linalg.matrix_rank(weights[:count]) for count in range(1, len(weights) + 1)]
    return Hypothesis(name, weights[np.diff(ranks, prepend=0) > 0])


def _get_level_weights(design: CodedDesign, term: Any, factor: Factor) -> Floats:
    """Return the weights of the coefficients that make up each level's effect."""
    weights = np.zeros((len(factor.levels), len(design.names)))
    treatment = np.eye(len(factor.levels), len(design.terms[term]), -1)
    weights[:, design.terms[term]] = treatment if factor.coding is None else factor.coding
    return weights


def _make_named_contrast(design: CodedDesign, name: Any, definition: Any) -> Hypothesis:
    """A key is a coefficient, a level (``high``), or a factor and level (``dose=high``)."""
    if not isinstance(definition, Mapping) or not all(
        isinstance(weight, Real) and np.isfinite(float(weight)) for weight in definition.values()
    ):
        raise make_option_error("test", "a mapping of names to {coefficient: weight}", definition)
    weights = np.zeros((1, len(design.names)))
    matches = {key: _find_level(design, name, key) for key in definition}
    for key, weight in definition.items():
        if match := matches[key]:
            term, index = match
            weights += weight * _get_level_weights(design, term, design.factors[term])[index]
        else:
            coefficients = _expand_term(design, _find_term(design, key), "baseline")
            if len(coefficients) != 1:
                message = f"test: {key!r} has {len(coefficients)} coefficients."
                raise InputError(message, parameter="test", value=key, hint="Name one level.")
            weights += weight * coefficients[0].weights
    coefficient_names = design.names.tolist()
    for term in {
        match[0] for key, match in matches.items() if match and key not in coefficient_names
    }:
        own = [definition[key] for key, match in matches.items() if match and match[0] == term]
        if abs(sum(own)) > 1e-9 * np.abs(own).max():
            raise InputError(
                f"test: the weights of the levels of {term!r} in {name!r} must sum to 0; got "
                f"{sum(own):g}.",
                parameter="test",
                hint="Only differences between levels are defined.",
            )
    if not weights.any():
        raise InputError(f"test: the contrast {name!r} is zero.", parameter="test", value=name)
    return Hypothesis(name, weights)


def _find_level(design: CodedDesign, contrast_name: Any, key: Any) -> tuple[Any, int] | None:
    """Return the factor and the index of the level that ``key`` names, if it names one."""
    matches = [
        (term, index)
        for term, factor in design.factors.items()
        for index, level in enumerate(factor.levels)
        if key == f"{term}={level}" or (key == level and key not in design.terms)
    ]
    matches = [match for match in matches if match[0] == contrast_name] or matches
    if len(matches) > 1:
        raise InputError(
            f"test: {key!r} is a level of several factors.",
            parameter="test",
            value=key,
            hint=f"Write it as '{matches[0][0]}={key}'.",
        )
    return matches[0] if matches else None
