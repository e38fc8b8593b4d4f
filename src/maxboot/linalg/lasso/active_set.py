"""An active-set solver for the Lasso on a small working set of columns.

With the signs of the active coefficients fixed, the solution is a linear solve. The solver steps
toward it, removes any coefficient that reaches zero first, and after a full step adds the column
that most violates the optimality conditions. Unlike coordinate descent it is not slowed by
correlated columns, and unlike a homotopy it accepts any warm start.
"""

import numpy as np

from maxboot.linalg.lasso.cholesky import append_column, remove_column, solve_in_place
from maxboot.linalg.lasso.gram import fill_gram_row
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

RELATIVE_TOLERANCE = 1e-9
ROUNDING_TOLERANCE = 1e-13
MAX_PENALTY_UPDATES = 200
MAX_PENALTY_EXTRAPOLATIONS = 30


@compile_kernel
def get_tolerance(alpha: float, mean_square: float) -> float:
    """Return the largest ignored violation. It follows ``alpha``, and so the residuals' scale."""
    return float(RELATIVE_TOLERANCE * alpha + ROUNDING_TOLERANCE * np.sqrt(mean_square))


@compile_kernel
def solve_working_set(
    columns: Floats,
    matrix: Floats,
    working: Ints,
    coef: Floats,
    gradient: Floats,
    correlation: Floats,
    weight: Floats,
    alpha: float,
    ratio: float,
    min_alpha: float,
    mean_square: float,
) -> tuple[float, float]:
    """Update ``coef`` and ``gradient`` in place, for the columns in ``working``.

    ``gradient`` and ``correlation`` are each working column's mean product with the residuals and
    with the response, whose mean square is ``mean_square``. If ``ratio`` is positive, the penalty
    converges to ``max(min_alpha, ratio * residual sd)``.

    Return the final penalty, and the residual variance of least squares on the support.
    """
    width = len(working)
    capacity = min(width, columns.shape[1] + 2)
    active, sign = np.empty(capacity, np.int64), np.zeros(width)
    factor, step = np.empty((capacity, capacity)), np.empty(capacity)
    products, slot, slot_count = np.empty((width, width)), np.empty(width, np.int64), 0
    slot[:] = -1
    size, warm_index, update_count = 0, 0, 0
    is_full_step, refit_variance = False, mean_square

    for _ in range(100 * width + 1000):
        while warm_index < width and coef[warm_index] == 0:
            warm_index += 1
        entering = -1
        if warm_index < width:  # The support of a warm start enters first.
            entering, warm_index = warm_index, warm_index + 1
            sign[entering] = 1.0 if coef[entering] > 0 else -1.0
        elif is_full_step:
            max_violation = get_tolerance(alpha, mean_square)
            for i in range(width):
                violation = abs(gradient[i]) - alpha * weight[i]
                if violation > max_violation and sign[i] == 0:
                    entering, max_violation = i, violation
            if entering >= 0 and size < capacity:
                sign[entering] = 1.0 if gradient[entering] > 0 else -1.0
            else:
                entering = -1
                variance = mean_square
                for a in range(size):
                    i = active[a]
                    variance -= coef[i] * (correlation[i] + gradient[i])
                    step[a] = weight[i] * sign[i]
                slope = solve_in_place(factor, size, step)
                refit_variance = variance - slope * alpha**2
                updated = _update_scaled_penalty(alpha, ratio, variance, slope, update_count)
                updated = max(min_alpha, updated)
                has_converged = abs(updated - alpha) <= RELATIVE_TOLERANCE * alpha
                if has_converged or update_count > MAX_PENALTY_UPDATES:
                    break
                alpha, update_count = updated, update_count + 1

        if entering >= 0:
            if slot[entering] < 0:
                slot[entering], slot_count = slot_count, slot_count + 1
                fill_gram_row(columns, matrix, working[entering], working, products[slot[entering]])
            row = products[slot[entering]]
            for a in range(size):
                step[a] = row[active[a]]
            append_column(factor, size, step, row[entering])
            active[size] = entering
            size += 1
            if coef[entering] != 0:
                continue

        for a in range(size):
            i = active[a]
            step[a] = gradient[i] - alpha * weight[i] * sign[i]
        solve_in_place(factor, size, step)
        step_size, leaving = 1.0, -1
        for a in range(size):
            i = active[a]
            if weight[i] > 0 and (coef[i] + step_size * step[a]) * sign[i] < 0:
                step_size, leaving = -coef[i] / step[a], a
        for a in range(size):
            change, row = step_size * step[a], products[slot[active[a]]]
            coef[active[a]] += change
            for i in range(width):
                gradient[i] -= change * row[i]
        is_full_step = leaving < 0
        if not is_full_step:
            coef[active[leaving]] = sign[active[leaving]] = 0.0
            remove_column(factor, size, leaving)
            size -= 1
            for a in range(leaving, size):
                active[a] = active[a + 1]
    return alpha, refit_variance


@compile_kernel
def _update_scaled_penalty(
    alpha: float, ratio: float, variance: float, slope: float, update_count: int
) -> float:
    """Return the next iterate toward ``alpha = ratio * residual sd``.

    For fixed signs the variance is linear in ``alpha**2``, which gives the fixed point directly.
    That extrapolation can cycle between sign patterns, so later updates use plain iteration.
    """
    denominator = 1 - ratio**2 * slope
    if denominator > 0.01 and update_count < MAX_PENALTY_EXTRAPOLATIONS:
        fixed_point = ratio * np.sqrt(max(variance - slope * alpha**2, 0.0) / denominator)
        return float(max(fixed_point, 0.1 * alpha))
    return float(ratio * np.sqrt(max(variance, 0.0)))
