"""Starting points for EM. Each is a soft assignment of rows to states, so it fits any emission."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax

from maxboot.markov.em import Models, compute_posterior, normalize_counts
from maxboot.markov.emissions.protocol import MIN_WEIGHT, Emission
from maxboot.markov.series import Series
from maxboot.utils.types import Floats

WINDOW_ROWS = 7
"""The length of the moving average that reveals persistent states."""
STAY_PROBABILITY = 0.9
MAX_PAIRED_COLUMNS = 8
"""With more columns, products of pairs of columns are not used as features."""


def make_start(
    series: Series, emission: Emission, weights: Floats, transition: Floats, initial: Floats
) -> Models:
    """Return the model whose emissions maximize the likelihood for ``weights`` (states, rows)."""
    parameters = emission.estimate_parameters(series, weights[None], None)
    return Models(normalize_counts(initial)[None], normalize_counts(transition)[None], parameters)


def split_states(series: Series, emission: Emission, model: Models) -> Models:
    """Return starts with one more state: each state of ``model``, split in three ways."""
    weights, starts = compute_posterior(series, emission, model).smoothed[0], []
    for state in range(model.n_states):
        parents, children = [*range(model.n_states), state], [state, model.n_states]
        for score, stay in _generate_split_scores(series, weights[state]):
            split_weights = weights[parents]
            split_weights[state] *= expit(2 * _standardize_rows(score, weights[state]))
            split_weights[-1] -= split_weights[state]
            transition = model.transition[0][np.ix_(parents, parents)]
            transition[:, children] /= 2
            transition[np.ix_(children, children)] *= 2 * np.where(np.eye(2), stay, 1 - stay)
            initial = np.ones(len(parents))
            starts.append(make_start(series, emission, split_weights, transition, initial))
    return Models.concatenate(starts)


def draw_starts(
    series: Series, emission: Emission, n_states: int, count: int, rng: np.random.Generator
) -> Models:
    """Return starts whose states are centered on random rows, with random transitions."""
    smoothed, starts = uniform_filter1d(series.ranks, WINDOW_ROWS), []
    for index in range(count):
        is_persistent = index % 2 == 0
        features = smoothed if index % 4 == 0 else series.ranks
        centers = features[:, rng.choice(series.n_rows, n_states, replace=False)]
        distances = np.array([((features.T - center) ** 2).sum(axis=1) for center in centers.T])
        width = np.mean(distances.min(axis=0)) + 1 / series.n_rows
        weights = softmax(-distances / width * rng.uniform(0.2, 1), axis=0)
        transition = rng.dirichlet(np.ones(n_states), n_states)
        if is_persistent:
            transition = (1 - STAY_PROBABILITY) * transition + STAY_PROBABILITY * np.eye(n_states)
        # With one sequence, each choice of the first state has its own local maxima.
        initial = np.ones(n_states)
        if series.is_start.sum() == 1:
            initial = np.eye(n_states)[rng.integers(n_states)] + 1e-3
        starts.append(make_start(series, emission, weights, transition, initial))
    return Models.concatenate(starts)


def _generate_split_scores(series: Series, weights: Floats) -> Iterator[tuple[Floats, float]]:
    """Yield scores that split a state, each with the children's probability of staying."""
    deviations = _standardize_rows(series.ranks, weights) * series.is_observed
    yield _project_on_principal_axis(deviations, weights), 0.5
    yield (deviations**2).sum(axis=0), 0.5

    products = deviations**2
    if series.n_columns <= MAX_PAIRED_COLUMNS:
        first, second = np.triu_indices(series.n_columns)
        products = deviations[first] * deviations[second]
    features = _standardize_rows(np.concatenate([deviations, products]), weights) * weights
    # After whitening, the largest variance of the moving average marks the most persistent feature.
    eigenvalues, vectors = np.linalg.eigh(features @ features.T / series.n_rows)
    whitening = vectors / np.sqrt(eigenvalues.clip(0) + eigenvalues[-1] / 100 + MIN_WEIGHT)
    smoothed = uniform_filter1d(whitening.T @ features, WINDOW_ROWS)
    yield _project_on_principal_axis(smoothed, weights), STAY_PROBABILITY


def _project_on_principal_axis(features: Floats, weights: Floats) -> Floats:
    return np.asarray(np.linalg.eigh((features * weights) @ features.T)[1][:, -1] @ features)


def _standardize_rows(values: Floats, weights: Floats) -> Floats:
    """Give the last axis weighted mean 0 and variance 1. A constant stays near 0."""
    fractions = weights / (weights.sum() + MIN_WEIGHT)
    centered = values - (values @ fractions)[..., None]
    return np.asarray(centered / np.sqrt(centered**2 @ fractions + 1e-12)[..., None])
