"""Families that project on the leading columns or singular vectors."""

import numpy as np
from scipy import linalg

from maxboot.core.data.tables import as_vector
from maxboot.selection.builders.common import compute_compact_svd, get_row_labels
from maxboot.selection.family import Family, check_model_count, make_ordered_ranks
from maxboot.selection.magnitude import as_bounded_table
from maxboot.selection.maps import DiagonalMaps
from maxboot.selection.spectrum import make_geometric_grid
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats, Ints, Names

MAX_CONSECUTIVE_SIZE = 40


def projection(X: Data, sizes: Data = None) -> Family:
    """Least squares on the leading columns of X.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_columns)
        The design, with its most important columns first.
    sizes : array_like of int, optional
        Numbers of columns. By default every number up to 40, then steps of 5%.

    Returns
    -------
    Family

    Raises
    ------
    InputError
        If a column is a linear combination of earlier ones, or a size exceeds the rank.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> mb.families.projection(np.vander(np.linspace(0, 1, 50), 6, increasing=True))
    6 projections, from size 1 to size 6
    """
    table = as_bounded_table(X, "X")
    counts = as_sizes(sizes, min(table.values.shape))
    leading = table.values[:, : counts[-1]]
    features, triangle = linalg.qr(leading, mode="economic", check_finite=False)
    is_dependent = np.abs(triangle.diagonal()) <= 1e-10 * np.linalg.norm(leading, axis=0)
    if is_dependent.any():
        raise InputError(
            f"Column {table.names[is_dependent.argmax()]!r} of X is a combination of earlier ones.",
            parameter="X",
            hint="Leave it out, or use families.spectral_cutoff.",
        )
    left = np.zeros((len(table.names), counts[-1]))
    left[: counts[-1]] = linalg.solve_triangular(triangle, np.eye(counts[-1]))
    lift = features.T @ table.values
    return _make_family("projection", counts, features, left, lift, table.names, X)


def spectral_cutoff(X: Data, sizes: Data = None) -> Family:
    """Least squares on the leading singular vectors of X: principal components regression.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_columns)
        The design, or the operator of an inverse problem.
    sizes : array_like of int, optional
        Numbers of singular vectors. By default every number up to 40, then steps of 5%.

    Returns
    -------
    Family

    Raises
    ------
    InputError
        If a size exceeds the rank of X.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> mb.families.spectral_cutoff(np.tri(30), sizes=[2, 4, 8])
    3 spectral cut-offs, from size 2 to size 8
    """
    table = as_bounded_table(X, "X")
    features, values, right = compute_compact_svd(table.values)
    counts = as_sizes(sizes, len(values))
    features, values, right = features[:, : counts[-1]], values[: counts[-1]], right[: counts[-1]]
    left, lift = right.T / values, values[:, None] * right
    return _make_family("spectral cut-off", counts, features, left, lift, table.names, X)


def as_sizes(sizes: Data, rank: int) -> Ints:
    if sizes is None:
        start = min(MAX_CONSECUTIVE_SIZE, rank)
        sizes = np.r_[1:start, make_geometric_grid(start, rank, step=1.05).round()]
    counts = np.unique(as_vector(sizes, "sizes"))
    if (counts % 1 != 0).any() or counts[0] < 0 or counts[-1] > rank:
        message = f"sizes must be integers from 0 to {rank}, the rank of X."
        raise InputError(message, parameter="sizes")
    check_model_count(len(counts), "X" if rank == 1 else "sizes")
    return counts.astype(np.intp)


def make_truncation_factors(counts: Ints, rank: int) -> Floats:
    """Return shrinkage factors of 1 for the first ``count`` directions, and 0 for the others."""
    return (np.arange(rank) < counts[:, None]).astype(float)


def _make_family(
    kind: str, counts: Ints, features: Floats, left: Floats, lift: Floats, names: Names, X: Data
) -> Family:
    identity = np.eye(counts[-1])
    return Family(
        kind=kind,
        parameter="size",
        values=counts,
        ranks=make_ordered_ranks(len(counts)),
        features=np.ascontiguousarray(features),
        gram=identity,
        maps=DiagonalMaps(left, make_truncation_factors(counts, counts[-1]), identity),
        lift=lift,
        names=names,
        row_labels=get_row_labels(X),
    )
