"""Reduction of a design to the few columns and rows that the pairs bootstrap must refit."""

from typing import Any

import numpy as np
from scipy import sparse

from maxboot.linear_model.least_squares import LeastSquares
from maxboot.linear_model.sandwich import decompose_clusters
from maxboot.utils.types import Floats, Ints

FULL_REFIT_RANK, FULL_REFIT_UNITS = 10, 10
"""All coefficients are refitted if they are this few, and have at most this many units each."""


def choose_refit_basis(design: LeastSquares, n_units: int) -> Floats:
    """Return an orthonormal basis of the directions whose refitting changes the statistics.

    These are the loadings, and the means of the rows that have large loadings. Other covariates
    change a variance by a fraction 1 / units each, so they keep their full-sample fit.
    """
    rank = design.basis.shape[1]
    if rank <= FULL_REFIT_RANK and n_units <= FULL_REFIT_UNITS * rank:
        return design.basis
    means = np.abs(design.loadings).sum(axis=1, keepdims=True)
    cells = design.model.cell_indicators
    if cells.shape[1] > len(design.model.contrasts):  # Such as the four cells of an interaction.
        means = np.hstack([means, cells[design.rows] * design.root_weight[:, None]])
    means = (means - design.project_values(means)[1]) / np.linalg.norm(means, axis=0).clip(1e-30)
    left, singular, _ = np.linalg.svd(np.hstack([design.loadings, means]), full_matrices=False)
    return left[:, singular > 1e-9]


def compress_units(basis: Floats, units: Ints) -> tuple[Any, Ints]:
    """Return orthonormal rows that span each unit's part of ``basis``, and their sorted units."""
    if np.bincount(units).max() == 1:
        order = np.argsort(units)
        return sparse.csr_array((np.ones(len(order)), order, np.arange(len(order) + 1))), units[
            order
        ]
    blocks, owners = [], []
    for rows, left, singular in decompose_clusters(basis, units):
        cluster, direction = np.nonzero(singular > 1e-9 * singular[:, :1])
        starts = np.arange(len(cluster) + 1) * rows.shape[1]
        entries = left[cluster, :, direction].ravel(), rows[cluster].ravel(), starts
        blocks.append(sparse.csr_array(entries, shape=(len(cluster), len(units))))
        owners.append(units[rows[cluster, 0]])
    order = np.argsort(np.concatenate(owners), kind="stable")
    return sparse.vstack(blocks, format="csr")[order], np.concatenate(owners)[order]
