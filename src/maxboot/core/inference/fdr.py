"""False discovery rate adjusted p-values."""

import numpy as np

from maxboot.utils.types import Floats


def adjust_for_false_discoveries(p_values: Floats, *, is_adaptive: bool) -> Floats:
    """Return Benjamini-Hochberg adjusted p-values, or those of their two-stage form.

    The two-stage procedure (Benjamini, Krieger and Yekutieli, 2006) repeats the first at level
    ``alpha * m / (m - R)``, where R of the m hypotheses were rejected at level ``alpha``.
    """
    # SciPy has the first stage, but importing scipy.stats takes longer than most analyses.
    order, count = np.argsort(p_values), len(p_values)
    ranks = np.arange(1, count + 1)
    ordered = np.minimum.accumulate((p_values[order] * count / ranks)[::-1])[::-1]
    if is_adaptive:
        # The second stage's level when the first stage has just rejected each hypothesis.
        with np.errstate(divide="ignore"):
            second_levels = ordered * count / (count - ranks)
        rejected_count = np.searchsorted(second_levels, ordered)
        two_stage = np.minimum(ordered * (1 - rejected_count / count), ordered[rejected_count])
        ordered = np.maximum(two_stage, p_values[order])
    adjusted = np.empty(count)
    adjusted[order] = ordered
    return adjusted
