"""Poisson emissions, independent between columns given the state."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import gammaln

from maxboot.markov.emissions.protocol import MIN_WEIGHT, Moments, Parameters
from maxboot.markov.series import Series
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints, Mask

MAX_COUNT = 1e9
"""Above this, ``y log(rate) - rate - log(y!)`` loses too many digits to cancellation."""
MIN_RATE = 1e-12
MIN_STATE_ROWS = 2


@dataclass(frozen=True)
class PoissonEmission:
    """``log_factorials`` tabulates ``log(y!)`` for small counts."""

    log_factorials: Floats
    tolerance: ClassVar[float] = 1e-10

    @classmethod
    def from_series(cls, series: Series) -> Self:
        counts = series.filled
        if (is_invalid := (counts < 0) | (counts > MAX_COUNT) | (counts % 1 != 0)).any():
            value = float(counts[is_invalid][0])
            raise InputError(
                f'With emission="poisson", y must hold integers from 0 to {MAX_COUNT:g}; '
                f"got {value}.",
                parameter="y",
                value=value,
                hint='Pass emission="nonparametric" or "gaussian".',
            )
        return cls(gammaln(np.arange(1.0, 2**12)))

    def encode_values(self, values: Floats) -> Floats:
        return values

    def compute_log_density(self, series: Series, parameters: Parameters) -> Floats:
        rates, counts = parameters["rate"], series.filled
        is_tabulated = counts.max() < len(self.log_factorials)
        constants = self.log_factorials[counts.astype(int)] if is_tabulated else gammaln(counts + 1)
        coefficients = np.concatenate([np.log(rates), -rates], axis=-1)
        log_density: Floats = coefficients @ np.concatenate([counts, series.is_observed])
        log_density -= constants.sum(axis=0)
        return log_density

    def estimate_parameters(
        self, series: Series, weights: Floats, previous: Parameters | None
    ) -> Parameters:
        totals = weights @ series.is_observed.T.astype(float) + MIN_WEIGHT
        return {"rate": np.maximum(weights @ series.filled.T / totals, MIN_RATE)}

    def find_collapsed(self, parameters: Parameters, row_counts: Floats) -> Mask:
        return row_counts < MIN_STATE_ROWS

    def compute_moments(self, series: Series, weights: Floats, parameters: Parameters) -> Moments:
        rates = parameters["rate"][0]
        return Moments(rates, np.sqrt(rates), np.tile(np.eye(series.n_columns), (len(rates), 1, 1)))

    def simulate_values(
        self, parameters: Parameters, states: Ints, rng: np.random.Generator
    ) -> Floats:
        return np.ascontiguousarray(rng.poisson(parameters["rate"][0].T[:, states]), float)
