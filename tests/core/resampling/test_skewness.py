import numpy as np
import pytest

from maxboot.core.resampling.skewness import compute_split_moments, estimate_skew_fraction

RNG = np.random.default_rng(0)
SHAPE = 40, 1000
CASES = {
    "symmetric heavy tails": (RNG.standard_t(3, SHAPE), 0.0, 0.5),
    "skew of both signs": (RNG.exponential(size=SHAPE) * RNG.choice([-1, 1], SHAPE[1]), 0.95, 1.0),
    "mild skew, few rows": (RNG.poisson(1.5, (12, 1000)), 0.85, 1.0),
    "few skewed columns": (np.c_[RNG.normal(size=SHAPE), RNG.lognormal(size=(40, 10))], 0.75, 1.0),
    "one column, repeated": (np.repeat(RNG.standard_t(3, (40, 1)), 100, axis=1), 0.85, 1.0),
}


@pytest.mark.parametrize("case", CASES)
def test_estimate_skew_fraction_separates_skew_from_outliers(case):
    values, minimum, maximum = CASES[case]
    moments = compute_split_moments([values.astype("f")], np.random.default_rng(0))
    assert minimum <= estimate_skew_fraction(moments, len(values)) <= maximum
