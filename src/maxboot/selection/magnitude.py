"""The range of input magnitudes within which no intermediate product overflows."""

import numpy as np

from maxboot.core.data.tables import Table, as_table
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats

MAX_MAGNITUDE = 1e40
"""A variance multiplies the squares of up to three inputs, which must stay within float64."""


def check_magnitude(values: Floats, parameter: str) -> Floats:
    """Return ``values`` if their largest absolute value is 0 or within the supported range."""
    magnitude = max(float(values.max()), -float(values.min()))
    if magnitude and not 1 / MAX_MAGNITUDE <= magnitude <= MAX_MAGNITUDE:
        raise InputError(
            f"The magnitude of {parameter} must be between {1 / MAX_MAGNITUDE:g} and "
            f"{MAX_MAGNITUDE:g}; got {magnitude:.3g}.",
            parameter=parameter,
            value=magnitude,
            hint="Change its units, or remove any placeholder for missing values.",
        )
    return np.asarray(values)


def as_bounded_table(data: Data, parameter: str) -> Table:
    table = as_table(data, parameter)
    check_magnitude(table.values, parameter)
    return table
