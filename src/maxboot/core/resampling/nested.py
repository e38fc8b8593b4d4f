"""Two levels of partly symmetrized resampling, for the fast double bootstrap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxboot.core.resampling.weights import Weights
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

SECOND_LEVEL_KEY = 2**15


class FirstLevel(NamedTuple):
    """Float32 arrays of shape (resamples, units)."""

    counts: Floats
    signed_counts: Floats


class SecondLevel(NamedTuple):
    """Sums over the copies of each unit in a nested resample, of shape (resamples, units)."""

    counts: Floats
    both_signs: Floats  # the product of each copy's first- and second-level signs
    first_signs: Floats
    second_signs: Floats


@dataclass(frozen=True)
class NestedWeights:
    """A resample of the units, and one resample of that resample.

    At each level a position draws a unit with replacement with probability ``skew_fraction``, and
    otherwise keeps its own unit with a random sign. That multiplies the third cumulant of a sum of
    centered units by ``skew_fraction``: 1 is the empirical bootstrap, and 0 is sign flipping.
    """

    weights: Weights
    skew_fraction: float = 1.0

    def get_first_level(self, resamples: slice) -> FirstLevel:
        uniform = _draw_uniform(self.weights, resamples)
        return FirstLevel(*_sum_first_level(uniform, self.skew_fraction))

    def get_second_level(self, resamples: slice) -> SecondLevel:
        first = _draw_uniform(self.weights, resamples)
        second = _draw_uniform(self.weights.spawn(SECOND_LEVEL_KEY), resamples)
        return SecondLevel(*_sum_second_level(first, second, self.skew_fraction))


def _draw_uniform(weights: Weights, resamples: slice) -> Floats:
    uniform = weights.with_distribution("uniform", weights.n_units)
    return uniform.get_block(resamples, dtype=np.float32)


@compile_kernel
def _decode_draw(uniform: Floats, position: int, skew_fraction: float) -> tuple[int, int]:
    """Return the source position and the sign that one uniform variate encodes."""
    value, count = uniform[position], len(uniform)
    drawn = min(int(value * (count / max(skew_fraction, 1e-9))), count - 1)
    return drawn if value < skew_fraction else position, 1 - 2 * (2 * value >= 1 + skew_fraction)


@compile_kernel
def _sum_first_level(uniform: Floats, skew_fraction: float) -> tuple[Floats, Floats]:
    counts, signed_counts = np.zeros_like(uniform), np.zeros_like(uniform)
    for resample in range(len(uniform)):
        for position in range(uniform.shape[1]):
            unit, sign = _decode_draw(uniform[resample], position, skew_fraction)
            counts[resample, unit] += 1
            signed_counts[resample, unit] += sign
    return counts, signed_counts


@compile_kernel
def _sum_second_level(
    first: Floats, second: Floats, skew_fraction: float
) -> tuple[Floats, Floats, Floats, Floats]:
    counts, both_signs = np.zeros_like(first), np.zeros_like(first)
    first_signs, second_signs = np.zeros_like(first), np.zeros_like(first)
    for resample in range(len(first)):
        for position in range(first.shape[1]):
            source, second_sign = _decode_draw(second[resample], position, skew_fraction)
            unit, first_sign = _decode_draw(first[resample], source, skew_fraction)
            counts[resample, unit] += 1
            both_signs[resample, unit] += first_sign * second_sign
            first_signs[resample, unit] += first_sign
            second_signs[resample, unit] += second_sign
    return counts, both_signs, first_signs, second_signs
