"""What the commands and the estimators add to the functions that they call.

A command's floor is a new Python process that reads the same file with pandas and calls the
function. An estimator's floor is the function.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import maxboot as mb
from benchmarks.harness import Command, compare_timings
from maxboot.sklearn import Regressor, Selector, Smoother

REGRESSION_ARGUMENTS = "table.drop(columns='y'), table['y']"
SERIES_SHAPES = [(200, 1), (10_000, 1), (500_000, 1)]
COMMANDS = {
    "regress --target y": (
        f"regress({REGRESSION_ARGUMENTS}",
        [(100, 100), (100, 500), (200, 1000)],
    ),
    "means": ("means(table", [(50, 100), (200, 10_000), (100_000, 20)]),
    "screen --target y": (f"screen({REGRESSION_ARGUMENTS}", [(50, 100), (200, 5000), (20_000, 50)]),
    "covariances": ("covariances(table", [(50, 10), (200, 200), (5000, 40)]),
    "features --target y": (
        f"select_features({REGRESSION_ARGUMENTS}",
        [(50, 20), (150, 800), (500, 5000)],
    ),
    "smooth --x x0 --y y": ("smooth(table['x0'], table['y']", SERIES_SHAPES),
    "density": ("density(table", SERIES_SHAPES),
    "changepoints": ("changepoints(table", SERIES_SHAPES),
}
ESTIMATORS = {
    Regressor: (mb.regress, [(50, 20), (100, 500), (200, 1000)]),
    Selector: (mb.select_features, [(50, 20), (150, 800), (500, 5000)]),
    Smoother: (mb.smooth, SERIES_SHAPES),
}


def simulate_data(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, 0] + rng.normal(size=n_rows)


def benchmark_command(line, call, shape, directory):
    X, y = simulate_data(*shape)
    path, out = directory / "data.csv", directory / "result.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=y).round(5).to_csv(path, index=False)
    name, *options = line.split()
    program = (
        f"import pandas, maxboot; table = pandas.read_csv({str(path)!r}, low_memory=False);"
        f"maxboot.{call}, rng=0, workers=1).to_frame().to_csv({str(out)!r})"
    )
    return compare_timings(
        name,
        "{:,} x {:,}".format(*shape),
        Command(name, path, *options, "--workers=1", "--out", out),
        floor=partial(subprocess.run, [sys.executable, "-c", program], check=True),
        interface="command",
    )


def benchmark_text_cells(shape, directory):
    """Time commands on percent cells and on genotypes. The floor is the file of plain numbers."""
    rng = np.random.default_rng(0)
    percentages = (100 * rng.random(shape)).round(2)
    dosages = rng.integers(3, size=shape)
    cases = {
        "percent cells": (np.strings.add(percentages.astype(str), "%"), percentages),
        "genotypes": (np.array(["AA", "AG", "GG"])[dosages], dosages),
    }
    for name, tables in cases.items():
        commands = []
        for index, cells in enumerate(tables):
            path = directory / f"{index}.csv"
            frame = pd.DataFrame(cells).add_prefix("x").assign(y=rng.normal(size=shape[0]))
            frame.to_csv(path, index=False)
            commands.append(Command("screen", path, "--target=y", "--workers=1"))
        size = "{:,} x {:,}".format(*shape)
        yield compare_timings(
            f"screen, {name}", size, commands[0], floor=commands[1], interface="command"
        )


def generate_rows():
    for estimator, (function, shapes) in ESTIMATORS.items():
        for shape in shapes:
            X, y = simulate_data(*shape)
            yield compare_timings(
                function.__name__,
                "{:,} x {:,}".format(*shape),
                partial(estimator(workers=1, random_state=0).fit, X, y),
                floor=partial(function, X, y, workers=1, rng=0),
                interface="estimator",
            )
    with TemporaryDirectory() as directory:
        for shape in (300, 2000), (20_000, 20):
            yield from benchmark_text_cells(shape, Path(directory))
        for line, (call, shapes) in COMMANDS.items():
            for shape in shapes:
                yield benchmark_command(line, call, shape, Path(directory))
