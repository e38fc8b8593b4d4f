"""The model of serial correlation: ARMA noise along x, or blocks of consecutive rows."""

from dataclasses import dataclass, replace

import numpy as np

from maxboot.core.resampling.keywords import MIN_CLUSTERS
from maxboot.core.resampling.serial import make_block_codes
from maxboot.smoothing.arma import ArmaNoise
from maxboot.smoothing.pilot import PilotSmoother
from maxboot.smoothing.sample import DECIMALS, Sample
from maxboot.smoothing.whittle import fit_arma
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MIN_SERIES_LENGTH = 30
MIN_ROW_EVIDENCE = 10.0
"""The evidence required for correlation in row order, which is arbitrary in most data sets."""
BLOCK_CORRELATION_TIMES = 10
"""Blocks this many correlation times long lose about a tenth of the long-run variance."""


@dataclass(frozen=True, eq=False)
class Dependence:
    """The samples with their noise models, and any block labels over all rows."""

    samples: list[Sample]
    blocks: Ints | None = None
    notes: tuple[str, ...] = ()


def find_dependence(
    samples: list[Sample],
    groups: list[Ints],
    smoothers: list[PilotSmoother],
    x: Floats,
    block_length: int | None,
    can_block: bool,
) -> Dependence:
    """Estimate the serial correlation, or apply ``block_length``. ``x`` is the first column.

    ``can_block`` is false for supplied weights, which are not constant within blocks.
    """
    residuals = np.empty(len(x))
    for sample, rows, smoother in zip(samples, groups, smoothers, strict=True):
        residuals[rows] = smoother.compute_residuals(sample.y)
    if block_length is not None:
        is_curve = len(samples[0].axes) == 1
        blocks = _make_blocks(x if is_curve else None, residuals, block_length)
        return Dependence(_assign_blocks(samples, groups, blocks), blocks)

    models = [
        _fit_along_x(sample, residuals[rows], smoother.dof)
        for sample, rows, smoother in zip(samples, groups, smoothers, strict=True)
    ]
    evidence = sum(model.evidence for model in models if model is not None)
    max_length = min(map(len, groups)) // MIN_CLUSTERS
    row_model = _fit_along_rows(samples, residuals) if can_block and max_length > 1 else None
    if row_model is not None and row_model.evidence > max(MIN_ROW_EVIDENCE, evidence):
        length = min(round(BLOCK_CORRELATION_TIMES / (1 - row_model.ar)), max_length)
        blocks = make_block_codes(len(x), len(x) // length + 1)
        note = (
            f"Consecutive rows have correlated noise (coefficient {row_model.ar:.2f}), so blocks "
            f"of {length} rows were resampled. For repeated measures, pass clusters."
        )
        return Dependence(_assign_blocks(samples, groups, blocks), blocks, (note,))
    return Dependence(
        [replace(sample, arma=model) for sample, model in zip(samples, models, strict=True)]
    )


def _is_series(sample: Sample) -> bool:
    return len(sample.axes) == 1 and len(sample.distinct[0]) >= MIN_SERIES_LENGTH


def _fit_along_x(sample: Sample, residuals: Floats, fit_dof: float) -> ArmaNoise | None:
    if not _is_series(sample) or np.abs(residuals).max() < sample.min_scale:
        return None
    order = _sort_rows(sample.points[:, 0], sample.y)
    return fit_arma(order, residuals, sample.y - residuals, fit_dof, allow_ma=True)


def _fit_along_rows(samples: list[Sample], residuals: Floats) -> ArmaNoise | None:
    """Fit AR(1) noise in row order, unless the rows are sorted by x or by y."""
    if len(residuals) < MIN_SERIES_LENGTH:
        return None
    if all(_is_sorted(sample.y) or _follows_x(sample) for sample in samples):
        return None
    order = np.arange(len(residuals))
    return fit_arma(order, residuals, np.zeros_like(residuals), 0, allow_ma=False)


def _is_sorted(y: Floats) -> bool:
    """Return whether nearly all steps have one sign, as when y is sorted within strata."""
    steps = np.diff(y)
    return bool(min(np.mean(steps < 0), np.mean(steps > 0)) < 0.02)


def _follows_x(sample: Sample) -> bool:
    """Return whether consecutive rows are mostly neighbors along x."""
    if not _is_series(sample):
        return False
    ranks = np.searchsorted(sample.distinct[0], sample.points[:10_000, 0].round(DECIMALS))
    return bool(np.median(np.abs(np.diff(ranks))) <= 1)


def _sort_rows(x: Floats, y: Floats) -> Ints:
    """Sort by x. Ties are in a pseudorandom order, since the input may be sorted by y."""
    order = np.argsort(x)
    if np.diff(x[order]).all():
        return order
    shuffled = np.lexsort((y, x))[np.random.default_rng(0).permutation(len(x))]
    return np.asarray(shuffled[np.argsort(x[shuffled], kind="stable")])


def _make_blocks(x: Floats | None, residuals: Floats, block_length: int) -> Ints:
    """Label runs of rows, in row order or along x, whichever has more correlated residuals."""
    n_rows = len(residuals)
    if n_rows // block_length < MIN_CLUSTERS:
        raise InputError(
            f"block_length must be at most {n_rows // MIN_CLUSTERS}, to give {MIN_CLUSTERS} "
            f"blocks; got {block_length}.",
            parameter="block_length",
            value=block_length,
        )
    orders = [np.arange(n_rows)] if x is None else [np.argsort(x, kind="stable"), np.arange(n_rows)]
    order = min(orders, key=lambda rows: float(np.sum(np.diff(residuals[rows]) ** 2)))
    blocks = np.empty(n_rows, np.intp)
    blocks[order] = make_block_codes(n_rows, n_rows // block_length)
    return blocks


def _assign_blocks(samples: list[Sample], groups: list[Ints], blocks: Ints) -> list[Sample]:
    return [each.with_clusters(blocks[rows]) for each, rows in zip(samples, groups, strict=True)]
