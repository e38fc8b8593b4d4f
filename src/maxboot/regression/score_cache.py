"""The nodewise scores of a design, each computed on first use."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from maxboot.core.resampling.executors import Executor
from maxboot.regression.nodewise import (
    FEW_EFFECTS_RULE,
    NodewiseLasso,
    NodewiseLeastSquares,
    PenaltyRule,
    Score,
)
from maxboot.regression.standardize import StandardizedColumns
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Ints

MAX_FITS_PER_TASK = 64
MAX_OPERATIONS = 3e13
"""The largest ``targets * columns * rows`` that is attempted: some hours on two cores."""


@dataclass(frozen=True)
class ScoreCache:
    X: StandardizedColumns
    nodewise: NodewiseLasso | NodewiseLeastSquares
    by_rule: dict[PenaltyRule, dict[int, Score]] = field(default_factory=lambda: defaultdict(dict))

    def get_scores(self, columns: Ints, rule: PenaltyRule, executor: Executor) -> list[Score]:
        nodewise = self.nodewise
        if isinstance(nodewise, NodewiseLasso) and nodewise.alpha is None:
            nodewise = replace(nodewise, rule=rule)
        else:
            rule = FEW_EFFECTS_RULE  # Any rule gives the same scores.
        cache = self.by_rule[rule]
        missing = np.array([column for column in columns.tolist() if column not in cache], np.intp)
        if len(missing) * self.X.columns.size > MAX_OPERATIONS:
            raise InputError(
                f"{format_count(len(missing), 'nodewise fit')} on {len(self.X.names):,} columns "
                "would take many hours.",
                parameter="targets",
                hint="Name the columns of interest in targets, or use screen or select_features.",
            )
        size = min(MAX_FITS_PER_TASK, get_chunk_size(16 * max(self.X.columns.shape)))
        size = min(size, 2**29 // self.X.columns.size + 8)  # Short tasks stay interruptible.
        tasks = [missing[chunk] for chunk in make_slices(len(missing), size)]
        outcomes = executor.map_tasks(
            nodewise.compute_scores, tasks, "Nodewise fits", portable=len(tasks) > 1
        )
        for task, scores in zip(tasks, outcomes, strict=True):
            cache.update(zip(task.tolist(), scores, strict=True))
        return [cache[column] for column in columns.tolist()]
