"""The interface of an emission distribution."""

from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np

from maxboot.markov.series import Series
from maxboot.utils.types import Floats, Ints, Mask

type Parameters = dict[str, Floats]
"""Named arrays whose first two axes are (batch, states)."""

MIN_WEIGHT = 1e-100
"""Added to a state's expected row count, so that an empty state has finite parameters."""


class Moments(NamedTuple):
    """The emission moments of one model, in the units of the input, with states in rows."""

    means: Floats
    standard_deviations: Floats
    correlations: Floats


class Emission(Protocol):
    """A family of distributions. Its methods take a series of encoded values."""

    tolerance: ClassVar[float]
    """EM has converged when the log-likelihood changes by less than this per row."""

    def encode_values(self, values: Floats) -> Floats:
        """Convert input values, shape (columns, rows), to the scale of the other methods."""

    def compute_log_density(self, series: Series, parameters: Parameters) -> Floats:
        """Return the log-density of each row's observed cells, shape (batch, states, rows)."""

    def estimate_parameters(
        self, series: Series, weights: Floats, previous: Parameters | None
    ) -> Parameters:
        """Run the M step for state probabilities ``weights``, shape (batch, states, rows)."""

    def find_collapsed(self, parameters: Parameters, row_counts: Floats) -> Mask:
        """Return which states are degenerate, given their expected row counts (batch, states)."""

    def compute_moments(self, series: Series, weights: Floats, parameters: Parameters) -> Moments:
        """Return the moments of the first model of a batch. ``series`` is not encoded."""


@runtime_checkable
class ParametricEmission(Emission, Protocol):
    def simulate_values(
        self, parameters: Parameters, states: Ints, rng: np.random.Generator
    ) -> Floats:
        """Draw encoded values, shape (columns, rows), from the first model of a batch."""
