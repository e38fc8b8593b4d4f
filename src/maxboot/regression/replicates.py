"""Bootstrap replicates of the de-biased statistics. The scores are never refitted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.weights import Distribution, Weights
from maxboot.linalg.lasso import Gram
from maxboot.regression.bootstrap_model import BootstrapModel
from maxboot.regression.debias import Debiaser
from maxboot.regression.initial_fit import InitialEstimator
from maxboot.regression.nuisance import Nuisance
from maxboot.regression.options import Bootstrap
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size
from maxboot.utils.types import Floats, Ints


@dataclass(frozen=True)
class RefitReplicates:
    """The wild and residual bootstraps, which refit on new noise with the design fixed."""

    gram: Gram
    nuisance: Nuisance
    estimator: InitialEstimator
    model: BootstrapModel
    debiaser: Debiaser
    weights: Weights
    gram_indices: Ints  # of each score's column
    result_indices: Ints  # of each score's column, sorted

    @property
    def n_resamples(self) -> int:
        return self.weights.n_resamples

    @property
    def block_shape(self) -> tuple[int, int]:
        count = get_chunk_size(8 * max(self.gram.columns.shape))
        if self.estimator.grid is not None or self.estimator.penalty != "lasso":
            count = min(count, 2**21 // self.gram.columns.size + 1)  # Each resample is many fits.
        return int(self.result_indices[-1]) + 1, min(BLOCK_RESAMPLES, 2 ** int(np.log2(count)))

    def compute_block(self, block: Block) -> Iterable[Floats]:
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = self._compute_statistics(block.resamples)
        yield statistics[np.searchsorted(self.result_indices, block.columns)]

    def _compute_statistics(self, resamples: slice) -> Floats:
        if self.weights.distribution == "empirical":
            noise = self.model.noise[self.weights.get_indices(resamples)]
        else:
            noise = self.weights.get_block(resamples) * self.model.noise
        return self._refit(self.gram, noise, self.debiaser, self._units)

    def _refit(self, gram: Gram, noise: Floats, debiaser: Debiaser, units: Ints) -> Floats:
        values = self.nuisance.residualize(noise)
        values += gram.predict(self.model.coef[None])
        coef = self.estimator.fit(gram, values, units)[0]
        values -= gram.predict(coef)
        statistics, std_error = debiaser.compute_corrections(values, np.count_nonzero(coef, axis=1))
        initial_error = coef.T[self.gram_indices] - self.model.coef[self.gram_indices, None]
        statistics += initial_error.astype(statistics.dtype)
        statistics /= std_error
        return statistics

    @property
    def _units(self) -> Ints:
        clusters = self.weights.clusters
        return np.arange(self.gram.n_rows) if clusters is None else clusters


class PairedReplicates(RefitReplicates):
    """The xyz-paired bootstrap: rows of X, y and the scores, with the noise projected out."""

    @property
    def block_shape(self) -> tuple[int, int]:
        width, count = super().block_shape
        return width, min(count, 2**23 // self.gram.columns.size + 1)

    def _compute_statistics(self, resamples: slice) -> Floats:
        block = self.weights.get_block(resamples).astype(np.intp)
        return np.column_stack([self._refit_rows(counts) for counts in block])

    def _refit_rows(self, counts: Ints) -> Floats:
        rows = np.repeat(np.arange(len(counts)), counts)
        columns, scores = (values.take(rows, axis=1) for values in self._projected_arrays)
        columns -= columns.mean(axis=1, keepdims=True)
        scores /= np.einsum("ij,ij->i", scores, columns[self.gram_indices])[:, None]
        clusters = self.debiaser.clusters
        if clusters is not None:  # Each copy of a cluster is a separate cluster.
            copy_index = np.arange(len(rows)) - np.searchsorted(rows, rows)
            clusters = np.unique(clusters[rows] + len(counts) * copy_index, return_inverse=True)[1]
        debiaser = replace(self.debiaser, scores=scores, clusters=clusters)
        noise = self.model.noise[None, rows]
        return self._refit(Gram.without_matrix(columns), noise, debiaser, self._units[rows])

    @cached_property
    def _projected_arrays(self) -> list[Floats]:
        """The columns and the scores, made orthogonal to the noise."""
        direction = self.model.noise / np.linalg.norm(self.model.noise)
        return [
            values - np.outer(values @ direction, direction)
            for values in (self.gram.columns, self.debiaser.scores)
        ]


class LinearizedReplicates(RefitReplicates):
    """Multipliers on the products of score and residual, with no refit."""

    def _compute_statistics(self, resamples: slice) -> Floats:
        return self._influences @ self.weights.get_block(resamples, dtype=np.float32).T

    @cached_property
    def _influences(self) -> Floats:
        unadjusted = replace(self.debiaser, dof=None)
        _, std_error = unadjusted.compute_corrections(self.model.noise[None], np.zeros(1, np.intp))
        influences = self.debiaser.scores * self.model.noise
        influences -= influences.mean(axis=1, keepdims=True)
        return (influences / std_error).astype(np.float32)


REPLICATE_CLASSES: dict[Bootstrap, type[RefitReplicates]] = {
    "auto": RefitReplicates,
    "wild": RefitReplicates,
    "residual": RefitReplicates,
    "paired": PairedReplicates,
    "linearized": LinearizedReplicates,
}
DEFAULT_DISTRIBUTIONS: dict[Bootstrap, Distribution] = {
    "auto": "rademacher",
    "wild": "rademacher",
    "residual": "empirical",
    "paired": "empirical",
    "linearized": "gaussian",
    None: "rademacher",
}
