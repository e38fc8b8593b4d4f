"""The parameters of the smallest-accepted rule."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from maxboot.core.data.options import check_choice, check_positive, make_option_error
from maxboot.core.resampling.resampler import Resampler
from maxboot.selection import constants
from maxboot.utils.types import Floats

type Correction = Literal["exact", "bonferroni"]

MAX_TAIL = 12


@dataclass(frozen=True)
class Rule:
    """The validated ``tail``, ``bias`` and ``correction`` keywords."""

    tail: float = constants.DEFAULT_TAIL
    bias: float | None = None
    correction: Correction = "exact"

    def __post_init__(self) -> None:
        if check_positive(self.tail, "tail") > MAX_TAIL:
            raise make_option_error("tail", f"at most {MAX_TAIL}", self.tail)
        if self.bias is not None:
            check_positive(self.bias, "bias", or_zero=True)
        check_choice(self.correction, "correction", Correction)

    @property
    def alpha(self) -> float:
        """The probability of rejecting a model whose bias is within the allowance."""
        return math.exp(-self.tail)

    @property
    def is_lenient(self) -> bool:
        """Whether ``tail`` or ``bias`` was raised above its default, to favor smaller models."""
        return self.tail > constants.DEFAULT_TAIL or (self.bias or 0) > constants.BASE_BIAS

    def count_required_resamples(self, n_models: int) -> int:
        """Return the count that puts two resamples beyond Bonferroni's quantile."""
        return math.ceil(2 * n_models / self.alpha)

    def set_default_resamples(self, resampler: Resampler, n_models: int) -> Resampler:
        """Raise the default resample count as far as ``tail`` requires."""
        if resampler.weights.supplied is not None:
            return resampler
        required = self.count_required_resamples(n_models)
        return resampler.with_resample_count(max(resampler.n_resamples, required))

    def compute_bias(self, smaller: Floats, larger: Floats) -> Floats:
        """Return beta for pairs of models with these variances, or noise amplifications.

        The default grows with their ratio, as does the cost of wrongly preferring the larger.
        """
        if self.bias is not None:
            return np.full_like(smaller, self.bias)
        ratios = np.divide(larger, smaller, out=np.ones_like(smaller), where=smaller > 0)
        return np.asarray(constants.BASE_BIAS + constants.BIAS_GROWTH * np.log(ratios.clip(1)))

    def describe_parameters(self, ratio: str) -> str:
        default_bias = f"{constants.BASE_BIAS} + {constants.BIAS_GROWTH} log({ratio})"
        bias = default_bias if self.bias is None else self.bias
        correction = "the exact" if self.correction == "exact" else "Bonferroni's"
        return f"x = {self.tail:g}, beta = {bias} and {correction} multiplicity correction"
