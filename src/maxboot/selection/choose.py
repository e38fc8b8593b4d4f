"""Application of the smallest-accepted rule to validated inputs."""

from dataclasses import replace

import numpy as np

from maxboot.core.inference.smallest_accepted import find_accepted, find_smallest_accepted
from maxboot.selection.comparisons import Comparisons
from maxboot.selection.family import Family
from maxboot.selection.losses import Loss
from maxboot.selection.noise import Noise
from maxboot.selection.result import Selection
from maxboot.selection.rule import Rule
from maxboot.utils.types import Floats, Ints

RELATIVE_TOLERANCE = 1e-11
"""Distances below this fraction of the estimate's norm are rounding error (noiseless data)."""


def choose_model(
    family: Family,
    y: Floats,
    loss: Loss,
    noise: Noise,
    rule: Rule,
    *,
    pilot: int | None,
    baselines: Floats | None = None,
) -> Selection:
    pairs, scores = family.pairs(), family.features.T @ y
    comparisons = Comparisons(
        family.maps.premultiply(loss.root),
        pairs,
        noise,
        rule,
        1.0 if baselines is None else baselines,
    )
    norms = np.linalg.norm(comparisons.maps.apply(scores[:, None]), axis=(1, 2))
    tolerances = np.maximum(RELATIVE_TOLERANCE * norms[pairs[:, 1]], np.finfo(float).tiny)
    thresholds = np.maximum(comparisons.compute_critical_values(), tolerances)
    statistics = _make_pair_matrix(comparisons.compute_distances(scores), pairs, len(family))
    critical_values = _make_pair_matrix(thresholds, pairs, len(family))

    accepted = find_accepted(statistics, critical_values)
    sizes = family.ranks.sum(axis=1) if family.is_ordered else comparisons.variances
    index = int(find_smallest_accepted(accepted, sizes))
    coef = _compute_coefficients(family, index, scores)
    ratio = "variance ratio" if baselines is None else "ratio of noise amplification"
    notes = []
    if index not in pairs[:, 0]:
        notes.append("The largest model was chosen, so a still larger one might fit better.")
    return Selection(
        index=index,
        estimate=loss.compute_target(coef),
        coef=coef,
        accepted=accepted,
        statistics=statistics,
        critical_values=critical_values,
        variances=comparisons.variances,
        pilot=pilot,
        family=family,
        method=(
            f"The model was chosen among {family!r}, by the smallest-accepted rule of Spokoiny and "
            f"Willrich, with squared loss in {loss.name}. Critical values came from "
            f"{noise.describe_resampling()}, with {rule.describe_parameters(ratio)}."
        ),
        seed=noise.resampler.weights.seed,
        notes=tuple(notes),
        _loss=loss,
        _scores=scores,
        _comparisons=comparisons,
    )


def override_choice(selection: Selection, index: int) -> Selection:
    """Return ``selection`` with the model ``index``, which a confidence band requires."""
    coef = _compute_coefficients(selection.family, index, selection._scores)
    return replace(
        selection,
        index=index,
        coef=coef,
        estimate=selection._loss.compute_target(coef),
        notes=(),
        _is_overridden=True,
    )


def _compute_coefficients(family: Family, index: int, scores: Floats) -> Floats:
    return family.maps.take_models(slice(index, index + 1)).apply(scores[:, None]).ravel()


def _make_pair_matrix(values: Floats, pairs: Ints, n_models: int) -> Floats:
    matrix = np.full((n_models, n_models), np.nan)
    matrix[pairs[:, 0], pairs[:, 1]] = values
    return matrix
