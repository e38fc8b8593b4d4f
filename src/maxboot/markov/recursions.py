"""The forward, backward and Viterbi recursions, and simulation of the chain."""

import math

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

MIN_PRODUCT = 1e-200
"""A running product of likelihoods is moved to the logarithm before it can underflow."""


@compile_kernel
def run_forward(
    probabilities: Floats, initial: Floats, transition: Floats, is_start: Mask
) -> tuple[Floats, Floats]:
    """Overwrite emission likelihoods, shape (batch, states, rows), with filtered probabilities.

    Return the one-step predicted probabilities, and each model's log-likelihood.
    """
    batch_size, n_states, n_rows = probabilities.shape
    predictions, log_likelihoods = np.empty_like(probabilities), np.zeros(batch_size)
    for model in range(batch_size):
        filtered, predicted, matrix = probabilities[model], predictions[model], transition[model]
        product = 1.0
        for row in range(n_rows):
            total = 0.0
            for state in range(n_states):
                prior = 0.0
                if is_start[row]:
                    prior = initial[model, state]
                else:
                    for source in range(n_states):
                        prior += filtered[source, row - 1] * matrix[source, state]
                predicted[state, row] = prior
                filtered[state, row] *= prior
                total += filtered[state, row]
            for state in range(n_states):
                filtered[state, row] /= total
            product *= total
            if product < MIN_PRODUCT or row == n_rows - 1:
                log_likelihoods[model] += math.log(product)
                product = 1.0
    return predictions, log_likelihoods


@compile_kernel
def run_backward(
    probabilities: Floats, predictions: Floats, transition: Floats, is_start: Mask
) -> Floats:
    """Overwrite filtered probabilities with smoothed ones; return expected transition counts."""
    batch_size, n_states, n_rows = probabilities.shape
    all_counts, ratios = np.zeros_like(transition), np.empty(n_states)
    for model in range(batch_size):
        smoothed, matrix, counts = probabilities[model], transition[model], all_counts[model]
        for row in range(n_rows - 1, 0, -1):
            if is_start[row]:
                continue
            for state in range(n_states):
                ratios[state] = smoothed[state, row] / predictions[model, state, row]
            for source in range(n_states):
                filtered, total = smoothed[source, row - 1], 0.0
                for state in range(n_states):
                    joint = filtered * matrix[source, state] * ratios[state]
                    counts[source, state] += joint
                    total += joint
                smoothed[source, row - 1] = total
    return all_counts


@compile_kernel
def decode_states(
    log_densities: Floats, log_initial: Floats, log_transition: Floats, is_start: Mask
) -> Ints:
    """Return the Viterbi path of one model. ``log_densities`` has shape (states, rows)."""
    n_states, n_rows = log_densities.shape
    predecessors = np.empty((n_rows, n_states), np.uint8)
    scores, previous = np.zeros(n_states), np.zeros(n_states)
    for row in range(n_rows):
        scores, previous = previous, scores
        for state in range(n_states):
            best = -np.inf
            for source in range(n_states):
                step = log_initial[state] if is_start[row] else log_transition[source, state]
                if previous[source] + step > best:
                    best, predecessors[row, state] = previous[source] + step, source
            scores[state] = best + log_densities[state, row]
    states, state = np.empty(n_rows, np.int64), int(np.argmax(scores))
    for row in range(n_rows - 1, -1, -1):
        states[row] = state
        state = predecessors[row, state]
    return states


@compile_kernel
def simulate_states(uniforms: Floats, initial: Floats, transition: Floats, is_start: Mask) -> Ints:
    """Return a path of the chain, by inversion of one uniform variate for each row."""
    states = np.zeros(len(uniforms), np.int64)
    for row in range(len(uniforms)):
        probabilities = initial if is_start[row] else transition[states[row - 1]]
        remainder = uniforms[row]
        while states[row] < len(initial) - 1 and remainder >= probabilities[states[row]]:
            remainder -= probabilities[states[row]]
            states[row] += 1
    return states
