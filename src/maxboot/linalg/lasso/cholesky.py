"""Updates of the lower Cholesky factor of a Gram matrix G, one column at a time."""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

MIN_PIVOT = 1e-11
"""The relative pivot of a column in the span of the others. The solver's next step then follows
the null direction, which leaves the fit unchanged, until another coefficient reaches zero."""


@compile_kernel
def append_column(factor: Floats, size: int, products: Floats, diagonal: float) -> None:
    """Add a column, given its ``products`` with the ``size`` present ones and with itself."""
    row = factor[size]
    pivot = diagonal
    for i in range(size):
        previous = factor[i]
        total = products[i]
        for j in range(i):
            total -= previous[j] * row[j]
        row[i] = total / previous[i]
        pivot -= row[i] ** 2
    row[size] = np.sqrt(max(pivot, MIN_PIVOT * diagonal))


@compile_kernel
def remove_column(factor: Floats, size: int, index: int) -> None:
    """Delete a column, and restore the triangular form by Givens rotations."""
    for i in range(index, size - 1):
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for j in range(index, size - 1):
        norm = np.sqrt(factor[j, j] ** 2 + factor[j, j + 1] ** 2)
        cosine, sine = factor[j, j] / norm, factor[j, j + 1] / norm
        for i in range(j, size - 1):
            left, right = factor[i, j], factor[i, j + 1]
            factor[i, j] = cosine * left + sine * right
            factor[i, j + 1] = cosine * right - sine * left


@compile_kernel
def solve_in_place(factor: Floats, size: int, vector: Floats) -> float:
    """Replace ``vector`` v by ``inverse(G) v``, and return ``v' inverse(G) v``."""
    quadratic_form = 0.0
    for i in range(size):
        row = factor[i]
        total = vector[i]
        for j in range(i):
            total -= row[j] * vector[j]
        vector[i] = total / row[i]
        quadratic_form += vector[i] ** 2
    for i in range(size - 1, -1, -1):
        row = factor[i]
        value = vector[i] / row[i]
        vector[i] = value
        for j in range(i):
            vector[j] -= row[j] * value
    return quadratic_form
