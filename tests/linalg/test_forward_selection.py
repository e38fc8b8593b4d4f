import numpy as np
import pytest
import statsmodels.api as sm

from maxboot.linalg.forward_selection import select_forward


@pytest.mark.parametrize("entry_p_value", [1e-4, 0.2])
def test_select_forward_matches_repeated_least_squares(entry_p_value):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 15)) + rng.normal(size=(60, 1)) + 3
    y = X[:, [2, 9]] @ [2, -1] + rng.normal(size=60)
    expected = []
    while True:
        p_values = {
            j: sm.OLS(y, sm.add_constant(X[:, [*expected, j]])).fit().pvalues[-1]
            for j in set(range(15)) - set(expected)
        }
        best = min(p_values, key=p_values.get)
        if p_values[best] > entry_p_value:
            break
        expected.append(best)
    table = np.column_stack([np.ones(60), X, y])
    assert select_forward(table.T @ table, 60, entry_p_value).tolist() == sorted(expected)
