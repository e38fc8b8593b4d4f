"""How much each row carries of an estimate, inferred from the influences.

When an estimate moves by ``d``, a refit moves row i's influence by ``-h_i * d``, where the weights
h average 1. For a mean, h is 1. For a regression coefficient, h is concentrated on the rows of high
leverage, and resampling the influences as a mean understates the tails of the t statistic. By the
information equality h is proportional to the variance of the row's influence, which is estimated
from the scale patterns that the columns share.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from maxboot.core.data.sources import Source, get_block_shape
from maxboot.core.resampling.executors import Executor
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Floats, Ints

MAX_PILOT_COLUMNS, MAX_PILOT_CELLS = 128, 2**22
CENTERING_TOLERANCE = 1e-4
"""In standard errors: a column's mean within this of 0, or of the estimate, is rounding error."""
CONSTRAINT_ALPHA = 1e-3
"""An upper bound on the probability of taking the centered rows of a mean for residuals."""
VARIANCE_OFFSETS = 0.03, 0.3
"""They bound the precisions. The first suits a continuous predictor, and the second groups."""
MIN_EFFECT = 4e-4
"""A smaller ``variance(h) / n`` changes a critical value of 5 by less than 0.5%."""


@dataclass(frozen=True)
class RowWeights:
    """The weights of column j are ``(patterns @ loadings[:, j]) ** 2``."""

    patterns: Floats
    loadings: Floats

    def get_block(self, rows: slice, columns: Ints) -> Floats:
        # The floor keeps every row, and so every cluster, in the sample.
        return np.maximum(self.patterns[rows] @ self.loadings[:, columns], 1e-3) ** 2


def estimate_row_weights(
    source: Source, center: Floats, estimate: Floats, columns: Ints, executor: Executor
) -> RowWeights | None:
    """Return the weights for the usable ``columns``, or None if they are those of a mean."""
    n_rows = source.shape[0]
    pilot_count = min(len(columns), MAX_PILOT_COLUMNS, MAX_PILOT_CELLS // n_rows)
    if pilot_count < 2:
        return None
    # Evenly spaced columns could all be the same coefficient of a sequence of models.
    pilot = np.sort(np.random.default_rng(0).choice(columns, pilot_count, replace=False))
    scores = np.nan_to_num(source.read_block(slice(None), pilot) - center[pilot], copy=False)
    scale = scores.std(axis=0)
    scores /= scale
    offsets = np.minimum(np.abs(center[pilot]), np.abs(center[pilot] - estimate[pilot]))
    is_centered = np.all(offsets <= CENTERING_TOLERANCE * scale / np.sqrt(n_rows))
    if is_centered and not (_is_rank_deficient(scores) or _has_linear_constraints(scores)):
        return None
    patterns, shrinkage = _find_scale_patterns(scores)
    projection = shrinkage[:, None] * np.linalg.pinv(patterns)
    chunks = make_slices(source.shape[1], get_block_shape(*source.shape)[1])
    project = partial(_project_magnitudes, source, center, projection)
    loadings = np.hstack(list(executor.map_tasks(project, chunks, "Reading", portable=True)))
    mean_squares = np.einsum("kj,kj->j", patterns.T @ patterns @ loadings, loadings) / n_rows
    weights = RowWeights(patterns, loadings / np.sqrt(np.where(mean_squares > 0, mean_squares, 1)))
    effect = weights.get_block(slice(None), pilot).var(axis=0).max() / n_rows
    return weights if effect > MIN_EFFECT else None


def _find_scale_patterns(scores: Floats) -> tuple[Floats, Floats]:
    """Return a constant and the principal components of ``abs(scores)``, with shrinkage factors.

    A factor makes a component's variance that of its common scale, without noise.
    """
    n_rows, n_columns = scores.shape
    magnitudes = np.abs(scores)
    magnitudes -= magnitudes.mean(axis=0)
    magnitudes /= np.maximum(magnitudes.std(axis=0), 1e-6)
    # Correlated Gaussian columns have correlated magnitudes, even with equal row variances.
    r = np.clip(scores.T @ scores / n_rows, -1, 1)
    gaussian = (np.sqrt(1 - r * r) + r * np.arcsin(r) - 1) / (np.pi / 2 - 1)
    excess = magnitudes.T @ magnitudes / n_rows - gaussian
    np.fill_diagonal(excess, 0)
    eigenvalues, eigenvectors = np.linalg.eigh(excess)
    noise_edge = (1 + np.sqrt(n_columns / n_rows)) ** 2 - 1  # Marchenko and Pastur
    is_signal = eigenvalues > noise_edge
    components = magnitudes @ eigenvectors[:, is_signal]
    shrinkage = np.sqrt(np.minimum(eigenvalues[is_signal] / components.var(axis=0), 1))
    return np.column_stack([np.ones(n_rows), components]), np.r_[1, shrinkage]


def _is_rank_deficient(scores: Floats) -> bool:
    """Return whether wide data lack a few dimensions besides the one that centering removes."""
    if 2 * len(scores) > scores.shape[1]:
        return False
    row_count = len(np.unique(scores, axis=0))
    # A much lower rank points to redundant columns instead.
    return bool(row_count / 2 < np.linalg.matrix_rank(scores, rtol=1e-9) < row_count - 1)


def _has_linear_constraints(scores: Floats) -> bool:
    """Test whether the rows of low variance sum to nearly zero by themselves, as residuals do.

    In the centered rows of a mean, their weighted sums are free to vary, and the sum of their
    squares is a weighted chi-squared variable.
    """
    # A common factor would dominate the sum, with a single degree of freedom.
    direction = np.linalg.eigh(scores.T @ scores).eigenvectors[:, -1]
    scores = scores - np.outer(scores @ direction, direction)
    scores /= np.maximum(scores.std(axis=0), 1e-6)
    patterns, _ = _find_scale_patterns(scores)
    if patterns.shape[1] == 1:
        return False
    variances = (patterns @ np.linalg.lstsq(patterns, np.abs(scores))[0]) ** 2
    bounds = [_bound_lower_tail(scores, 1 / (variances + offset)) for offset in VARIANCE_OFFSETS]
    return min(bounds) * len(bounds) < CONSTRAINT_ALPHA


def _bound_lower_tail(scores: Floats, precision: Floats) -> float:
    """Return Chernoff's bound on the probability of weighted column sums as small as these."""
    weighted = scores * (precision - precision.mean(axis=0))
    weighted /= np.maximum(np.linalg.norm(weighted, axis=0), 1e-12)
    observed = np.sum(weighted.sum(axis=0) ** 2)
    eigenvalues = np.linalg.eigvalsh(weighted.T @ weighted).clip(0)
    # The cap on the tilt keeps a few columns, whose sums vanish by symmetry, from being evidence.
    tilts = np.geomspace(1e-2, 10, 30)
    log_bounds = tilts * observed - np.log1p(2 * np.outer(tilts, eigenvalues)).sum(axis=1) / 2
    return float(np.exp(log_bounds.min()))


def _project_magnitudes(source: Source, center: Floats, projection: Floats, chunk: slice) -> Floats:
    columns = np.arange(chunk.start, chunk.stop)
    loadings = np.zeros((len(projection), len(columns)))
    for rows in make_slices(source.shape[0], get_block_shape(*source.shape)[0]):
        deviations = np.nan_to_num(source.read_block(rows, columns) - center[columns], copy=False)
        loadings += projection[:, rows] @ np.abs(deviations)
    return loadings
