import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxboot import InputError
from maxboot.utils.scaling import compute_scales, restore_units


@given(st.floats(1e-300, 1.7e308))
def test_compute_scales_normalizes_exactly(magnitude):
    values = np.array([[-magnitude, 0.0], [magnitude / 3, 0.0], [np.nan, 0.0]])
    scales = compute_scales(values)
    assert 1 <= magnitude / scales[0] < 2
    assert scales[1] == 1
    np.testing.assert_array_equal(restore_units(values / scales, scales, "Values"), values)


@pytest.mark.parametrize("scale", [1e308, 1e-320, np.inf, 0.0])
def test_restore_units_rejects_unrepresentable_values(scale):
    with pytest.raises(InputError, match="range of float64"):
        restore_units(np.array([3.0]), scale, "The estimates")
