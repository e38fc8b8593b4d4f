"""The EM (Baum-Welch) algorithm, on a batch of models at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from maxboot.markov.emissions.protocol import Emission, Parameters
from maxboot.markov.recursions import run_backward, run_forward
from maxboot.markov.series import Series
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints, Mask

MIN_PROBABILITY = 1e-12
"""The floor of initial and transition probabilities. It keeps every likelihood positive."""
MIN_LOG_RATIO = -100.0
"""Smaller emission ratios are negligible beside `MIN_PROBABILITY`, and would be subnormal."""
BATCH_BYTES = 2**19


@dataclass(frozen=True)
class Models:
    """A batch of models with the same number of states."""

    initial: Floats
    transition: Floats
    parameters: Parameters

    @property
    def n_states(self) -> int:
        return int(self.initial.shape[1])

    def __len__(self) -> int:
        return len(self.initial)

    def take(self, indices: Ints | slice) -> Self:
        parameters = {name: values[indices] for name, values in self.parameters.items()}
        return type(self)(self.initial[indices], self.transition[indices], parameters)

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([batch.initial for batch in batches]),
            np.concatenate([batch.transition for batch in batches]),
            {
                name: np.concatenate([batch.parameters[name] for batch in batches])
                for name in batches[0].parameters
            },
        )


class Posterior(NamedTuple):
    """The output of an E step. The probabilities have shape (batch, states, rows)."""

    smoothed: Floats
    predicted: Floats
    transition_counts: Floats
    log_likelihoods: Floats


@dataclass(frozen=True)
class Fits:
    """Models after EM, with their log-likelihoods."""

    models: Models
    log_likelihoods: Floats
    is_collapsed: Mask
    has_converged: bool

    def take_best(self, count: int = 1) -> Self:
        """Return the ``count`` most likely fits. Those with a collapsed state come last."""
        best = np.lexsort((-self.log_likelihoods, self.is_collapsed))[:count]
        return replace(
            self,
            models=self.models.take(best),
            log_likelihoods=self.log_likelihoods[best],
            is_collapsed=self.is_collapsed[best],
        )


def compute_posterior(series: Series, emission: Emission, models: Models) -> Posterior:
    """Run the E step."""
    probabilities = emission.compute_log_density(series, models.parameters)
    maxima = probabilities.max(axis=1, keepdims=True)
    probabilities -= maxima
    np.exp(np.maximum(probabilities, MIN_LOG_RATIO, out=probabilities), out=probabilities)
    transition, is_start = models.transition, series.is_start
    predicted, log_likelihoods = run_forward(probabilities, models.initial, transition, is_start)
    counts = run_backward(probabilities, predicted, transition, is_start)
    return Posterior(probabilities, predicted, counts, log_likelihoods + maxima.sum(axis=(1, 2)))


def run_em(series: Series, emission: Emission, models: Models, max_iterations: int) -> Fits:
    """Improve ``models``, in batches that stay in the CPU cache."""
    batch_size = get_chunk_size(8 * models.n_states * series.n_rows, BATCH_BYTES)
    batches = [
        _run_batch(series, emission, models.take(indices), max_iterations)
        for indices in make_slices(len(models), batch_size)
    ]
    return Fits(
        Models.concatenate([batch.models for batch in batches]),
        np.concatenate([batch.log_likelihoods for batch in batches]),
        np.concatenate([batch.is_collapsed for batch in batches]),
        all(batch.has_converged for batch in batches),
    )


def normalize_counts(counts: Floats) -> Floats:
    """Return probabilities along the last axis, none of them 0."""
    counts = counts + MIN_PROBABILITY * np.maximum(counts.sum(axis=-1, keepdims=True), 1e-3)
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def _run_batch(series: Series, emission: Emission, models: Models, max_iterations: int) -> Fits:
    start_rows = np.flatnonzero(series.is_start)
    posterior, has_converged = compute_posterior(series, emission, models), False
    for _ in range(max_iterations):
        models = Models(
            normalize_counts(posterior.smoothed.take(start_rows, axis=-1).sum(axis=-1)),
            normalize_counts(posterior.transition_counts),
            emission.estimate_parameters(series, posterior.smoothed, models.parameters),
        )
        previous = posterior.log_likelihoods
        posterior = compute_posterior(series, emission, models)
        # A smoothed M step can lower the likelihood, so the change has either sign.
        change = np.abs(posterior.log_likelihoods - previous).max()
        if has_converged := bool(change < emission.tolerance * series.n_rows):
            break
    row_counts = posterior.smoothed @ series.is_observed.any(axis=0)
    is_collapsed = emission.find_collapsed(models.parameters, row_counts).any(axis=1)
    return Fits(models, posterior.log_likelihoods, np.asarray(is_collapsed), has_converged)
