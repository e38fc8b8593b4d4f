"""`select_features` beside scikit-learn's LassoCV."""

import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LassoCV

import maxboot as mb
from benchmarks.harness import compare_timings
from studies.linear_models import DESIGNS, draw_response


def fit_lasso_cv(X, y):
    with warnings.catch_warnings(action="ignore"):
        LassoCV().fit(X, y)


def generate_rows():
    for design, n, p in [
        ("independent", 150, 800),
        ("Toeplitz 0.9", 60, 200),
        ("genotypes", 400, 8000),
    ]:
        rng = np.random.default_rng(0)
        X = DESIGNS[design](rng, n, p)
        y = draw_response(rng, X, 5, "skewed, unequal", "1")[0]
        call, peer = (
            partial(mb.select_features, X, y, rng=0, workers=1),
            partial(fit_lasso_cv, X, y),
        )
        yield compare_timings(
            "select_features", f"{n} x {p:,}, {design}", call, peers={"LassoCV": peer}
        )
