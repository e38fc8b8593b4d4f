"""`regress` beside hidimstat, which does no bootstrap."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
lazy from hidimstat import DesparsifiedLasso

import maxboot as mb
from benchmarks.harness import REFERENCE_DIRECTORY, Command, compare_timings
from studies.linear_models import DESIGNS, draw_response


def draw_data(design, n, p, active=3):
    rng = np.random.default_rng(0)
    X = DESIGNS[design](rng, n, p)
    return X, draw_response(rng, X, active)[0]


def fit_hidimstat(X, y):
    with warnings.catch_warnings(action="ignore"):
        DesparsifiedLasso().fit_importance(X, y)


def generate_rows():
    for design, n, p in [
        ("Toeplitz 0.9", 100, 500),
        ("independent", 100, 500),
        ("five factors", 40, 60),
        ("genotypes", 300, 1000),
    ]:
        X, y = draw_data(design, n, p)
        call, peer = partial(mb.regress, X, y, rng=0, workers=1), partial(fit_hidimstat, X, y)
        yield compare_timings("regress", f"{n} x {p}, {design}", call, peers={"hidimstat": peer})

    if REFERENCE_DIRECTORY.is_dir():
        path, size = REFERENCE_DIRECTORY / "hdi" / "riboflavin.csv.gz", "71 x 4,088, riboflavin"
        table = pd.read_csv(path)
        one, two = (
            partial(mb.regress, table.drop(columns="y"), table.y, rng=0, workers=workers)
            for workers in (1, 2)
        )
        yield compare_timings("regress", size, two, peers={"one thread": one}, threads=2)
        line = Command("regress", path, "--target=y", "--workers=2")
        yield compare_timings("regress", size, line, interface="command", threads=2)

    X, y = draw_data("Toeplitz 0.9", 100, 500)
    prepared = partial(mb.regress, mb.Design(X), y, rng=0, workers=1)
    peers = {"hidimstat": partial(fit_hidimstat, X, y)}
    yield compare_timings("regress on a Design", "100 x 500", prepared, peers=peers)
