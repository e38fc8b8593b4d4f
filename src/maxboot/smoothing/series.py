"""Fourier, polynomial and kernel families, sized from the chosen penalized spline."""

from bisect import bisect

import numpy as np
from scipy import linalg

from maxboot.core.data.frames import make_default_names
from maxboot.linalg.rows import compute_gram, compute_matrix_root
from maxboot.linalg.splines import Splines
from maxboot.selection.builders.truncations import as_sizes, make_truncation_factors
from maxboot.selection.family import Family, make_ordered_ranks
from maxboot.selection.local_polynomial import (
    BANDWIDTH_STEP,
    CENTERS_PER_BANDWIDTH,
    MAX_CENTERS,
    make_kernel_family,
)
from maxboot.selection.maps import DiagonalMaps
from maxboot.selection.spectrum import make_geometric_grid
from maxboot.smoothing.bases import Basis, FourierBasis, PolynomialBasis, TensorBasis
from maxboot.smoothing.sample import Sample
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats

MAX_TERMS = 300
MAX_CELLS = 2**27
MAX_CONDITION_NUMBER = 1e4


def make_series_family(
    sample: Sample, kind: str, spline_dof: float, derivative: int
) -> tuple[Basis, Family]:
    """Return least-squares fits on the leading Fourier or Legendre terms."""
    n_rows, hint = len(sample.y), 'Use basis="spline".'
    size = min(round(3 * spline_dof) + 10, MAX_TERMS, len(sample.distinct[0]), sample.n_units // 2)
    if n_rows * size > MAX_CELLS:
        message = (
            f"basis={kind!r} needs {size} terms at each of {n_rows:,} rows, more than the limit "
            f"of {MAX_CELLS:,} values."
        )
        raise InputError(message, parameter="basis", value=kind, hint=hint)
    basis = FourierBasis(size) if kind == "fourier" else PolynomialBasis(size)
    features = basis.make_design(sample.points)
    gram = compute_gram(features)
    triangle = np.asarray(np.linalg.qr(compute_matrix_root(gram), mode="r"))
    rank = _find_stable_rank(triangle)
    if rank < derivative + 2:
        message = f"x is too unevenly spaced for basis={kind!r}."
        raise InputError(message, parameter="basis", value=kind, hint=hint)
    left = np.zeros((size, rank))
    left[:rank] = linalg.solve_triangular(triangle[:rank, :rank], np.eye(rank))
    counts = as_sizes(None, rank)[derivative:]
    return basis, Family(
        kind="Fourier fit" if kind == "fourier" else "polynomial",
        parameter="size",
        values=counts,
        ranks=make_ordered_ranks(len(counts)),
        features=features,
        gram=gram,
        maps=DiagonalMaps(left, make_truncation_factors(counts, rank), left.T),
        lift=np.eye(size),
        names=make_default_names(size),
    )


def make_local_polynomial_family(
    sample: Sample, coarse: Splines, derivative: int
) -> tuple[Basis, Family]:
    """Return local polynomial fits of degree ``derivative + 1``."""
    size = min(CENTERS_PER_BANDWIDTH * coarse.size, MAX_CENTERS)
    splines = Splines.from_data(sample.distinct[0], size, coarse.degree)
    return TensorBasis((splines,)), make_kernel_family(
        splines,
        sample.points[:, 0],
        sample.distinct[0],
        make_geometric_grid(1 / size, 1.0, BANDWIDTH_STEP)[::-1],
        degree=derivative + 1,
        span=sample.axes[0].span,
    )


def _find_stable_rank(triangle: Floats) -> int:
    """Return the number of leading terms that are well conditioned."""
    sizes = range(1, len(triangle) + 1)
    return bisect(sizes, MAX_CONDITION_NUMBER, key=lambda n: np.linalg.cond(triangle[:n, :n]))
