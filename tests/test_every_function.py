"""Properties of every public function: frame inputs, Dask, display and pickling."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client

import maxboot as mb

MARKUP = "<b>&"
RNG = np.random.default_rng(0)
COLUMNS = {name: RNG.normal(size=120) + 3 * (np.arange(120) >= 60) for name in (MARKUP, "b", "c")}
COLUMNS["y"] = 2 * COLUMNS[MARKUP] + RNG.normal(size=120)

CALLS = {
    "regress": lambda X, y: mb.regress(X, y, rng=0),
    "design": lambda X, y: mb.regress(mb.Design(X), y, rng=0),
    "means": lambda X, y: mb.means(X, rng=0),
    "linear": lambda X, y: mb.linear(X, y, rng=0),
    "screen": lambda X, y: mb.screen(X, y, rng=0),
    "covariances": lambda X, y: mb.covariances(X, rng=0),
    "from_influence": lambda X, y: mb.from_influence([1.0, 0.0, 2.0], X, rng=0),
    "select": lambda X, y: mb.select(mb.families.ridge(X), y, rng=0),
    "smooth": lambda X, y: mb.smooth(X[MARKUP], y, rng=0),
    "density": lambda X, y: mb.density(X[[MARKUP, "b"]], rng=0),
    "changepoints": lambda X, y: mb.changepoints(X, rng=0),
    "hidden_markov": lambda X, y: mb.hidden_markov(X, rng=0),
    "select_features": lambda X, y: mb.select_features(X, y, rng=0),
}


def call_function(name, library):
    frame = library.DataFrame(COLUMNS)
    return CALLS[name](frame[[MARKUP, "b", "c"]], frame["y"])


@pytest.mark.parametrize("name", CALLS)
def test_result_is_equal_across_frame_libraries_and_pickles(name):
    result = call_function(name, pd)
    pd.testing.assert_frame_equal(call_function(name, pl).to_frame(), result.to_frame())

    copy = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())
    assert repr(copy) == repr(result)
    assert copy.plot().figure is not None
    assert "<table" in copy._repr_html_()
    assert MARKUP not in copy._repr_html_()


def test_main_help_imports_no_numerical_library():
    program = (
        "import atexit, sys, maxboot.cli; atexit.register(lambda: print(*sys.modules));"
        "maxboot.cli.main(['--help'])"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert b"maxboot.cli.app" in loaded.split()
    assert not {b"numpy", b"pandas", b"scipy", b"numba", b"matplotlib"} & set(loaded.split())


@pytest.fixture(scope="module")
def client():
    options = {"dashboard_address": None, "silence_logs": 50, "set_as_default": False}
    with Client(host="127.0.0.1", n_workers=1, threads_per_worker=1, **options) as client:
        yield client


@pytest.mark.parametrize("name", CALLS)
def test_cluster_reproduces_local_result(name, client):
    expected = call_function(name, pd).to_frame()
    with client.as_current():
        before = client.run(lambda dask_worker: dask_worker.state.executed_count)
        actual = call_function(name, pd).to_frame()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize("name", ["means", "linear", "screen", "covariances", "regress"])
def test_pickle_holds_rows_at_most_once(name):
    X = np.random.default_rng(1).normal(size=(2000, 12))
    small, large = (len(pickle.dumps(CALLS[name](rows, rows[::-1, 0]))) for rows in (X[:1200], X))
    assert large - small < 1.6 * X[1200:].nbytes
