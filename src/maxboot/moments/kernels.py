"""The inner loops of the strata."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from maxboot.moments.terms import Powers
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints


def compute_monomials(variables: tuple[Floats, ...], powers: Powers, dtype: DTypeLike) -> Floats:
    """Return products of powers of ``variables``, zero wherever one of them is missing."""
    is_observed = ~np.isnan(sum(variables))
    filled = [np.where(is_observed, variable, 0).astype(dtype) for variable in variables]
    features = np.empty((len(is_observed), len(powers), is_observed.shape[1]), dtype)
    for index, power in enumerate(powers):
        features[:, index] = is_observed
        for variable_index in np.repeat(range(len(power)), power):
            features[:, index] *= filled[variable_index]
    return features


@compile_kernel
def convert_to_moments(sums: Floats, squares: Floats, inverse_n: Any, inverse_dof: Any) -> None:
    """Replace sums and sums of squares by means and their variances."""
    for column in range(len(sums)):
        for resample in range(sums.shape[1]):
            mean = sums[column, resample] * inverse_n
            variance = squares[column, resample] * inverse_n - mean * mean
            sums[column, resample] = mean
            squares[column, resample] = variance * inverse_dof


@compile_kernel
def sum_quadratic_forms(gradient: Floats, totals: Floats, entries: Ints) -> Floats:
    """Return ``g @ M @ g`` for each column and resample.

    Each of ``entries`` is (row, column, index into ``totals``) in the upper triangle of M.
    """
    forms: Floats = np.zeros_like(gradient[0])
    for column in range(len(forms)):
        form = forms[column]
        for entry in entries:
            left, right = gradient[entry[0], column], gradient[entry[1], column]
            total = totals[entry[2], column]
            multiplicity = forms.dtype.type(1 if entry[0] == entry[1] else 2)
            for resample in range(len(form)):
                form[resample] += multiplicity * left[resample] * right[resample] * total[resample]
    return forms
