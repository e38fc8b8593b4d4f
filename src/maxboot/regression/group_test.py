"""A test of a group of strongly correlated columns.

Such columns have wide intervals, since each can replace the others, so the maximum of their t
statistics has little power. Under the null hypothesis of the group, however, any one member can be
tested in the model that omits the rest of the group.
"""

from dataclasses import dataclass

import numpy as np

from maxboot.core.inference.inference import GroupTest
from maxboot.core.resampling.resampler import Resampler
from maxboot.regression.design import Design
from maxboot.regression.fit import DebiasedLassoFit
from maxboot.regression.initial_fit import ScaledLassoFit
from maxboot.regression.nodewise import fit_forward
from maxboot.regression.nuisance import Nuisance
from maxboot.regression.options import RegressionOptions
from maxboot.regression.serial import cluster_by_blocks
from maxboot.regression.standardize import StandardizedColumns, StandardizedResponse
from maxboot.utils.scaling import compute_scales
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import BlockLength, Floats, Ints

MIN_GROUP_CORRELATION = 0.8
"""At this correlation, omitting the other column shrinks a standard error by 40%."""
MAX_SAMPLED_COLUMNS, MAX_SAMPLED_ROWS = 1000, 1000


def has_correlated_pair(values: Floats, columns: Ints) -> bool:
    """Return whether two of the first ``columns`` of ``values`` are strongly correlated."""
    sample = values[:: -(-len(values) // MAX_SAMPLED_ROWS), columns[:MAX_SAMPLED_COLUMNS]]
    with np.errstate(all="ignore"):  # A constant column has no correlations.
        correlations = np.atleast_2d(np.corrcoef(sample / compute_scales(sample), rowvar=False))
    np.fill_diagonal(correlations, 0)
    return bool((np.abs(correlations) > MIN_GROUP_CORRELATION).any())


@dataclass(frozen=True)
class GroupTester:
    """The data of a regression, from which the model without a group is refitted."""

    X: StandardizedColumns
    response: StandardizedResponse
    nuisance: Nuisance
    targets: Ints  # indices in the input
    controls: Ints  # indices in the input
    is_least_squares: bool
    options: RegressionOptions
    resampler: Resampler
    block_length: BlockLength

    def test_columns(self, positions: Ints) -> GroupTest | None:
        """Test these ``positions`` among the targets; return None if they are weakly correlated."""
        group = np.sort(self.X.locate(self.targets[positions]))
        if len(group) < 2 or not has_correlated_pair(self.X.columns.T, group):
            return None
        X, nuisance, omitted = self.X, self.nuisance, self.X.kept[group]
        with limit_blas_threads():
            if self.is_least_squares:
                nuisance = nuisance.with_covariates(np.delete(X.columns, group, axis=0))
                X = X.select(group)
            design = Design.for_null_model(X, nuisance, self.controls, omitted)
            response = self.response.project(nuisance)
            # Double selection: among collinear columns, the Lasso misses effects that cancel.
            selected = fit_forward(
                design.gram, response.values, design.penalty_weights, design.effective_rows
            ).support
            design = design.with_control_indices(np.sort(design.X.kept[selected]))
            pilot = ScaledLassoFit.from_response(design, response)
            fit = DebiasedLassoFit.from_pilot(design, pilot, self.options, self.resampler)
            fit = cluster_by_blocks(fit, omitted, self.block_length)
            return fit.infer_targets(omitted).test_group()
