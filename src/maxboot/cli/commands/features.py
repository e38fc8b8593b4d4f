"""``maxboot features``."""

from typing import Annotated, Literal

from typer import Option

import maxboot as mb
from maxboot.cli.options import Categorical, Clusters, Level, RunOptions, Source, Target
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers import read_dataset


def run_features(
    source: Source,
    target: Target,
    run: RunOptions,
    fit: Annotated[
        Literal["stepwise", "lasso"], Option(help="Least squares on the selected, or a Lasso.")
    ] = "stepwise",
    categorical: Categorical = None,
    clusters: Clusters = None,
    level: Level = 0.95,
) -> Report:
    """Select the predictors that belong in a linear model."""
    dataset = read_dataset(source)
    y = dataset.read_response(target, "--target")
    labels = dataset.read_labels(clusters, "--clusters")
    X, y, labels = dataset.select_complete_rows(dataset.read_predictors(categorical), y, labels)
    result = mb.select_features(X, y, **run.make_keywords(fit=fit, clusters=labels, level=level))
    return Report(result, f"Features that predict {y.name}", [dataset])
