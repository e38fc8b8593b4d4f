"""``maxboot covariances``."""

from typing import Annotated, Literal

from typer import Option

import maxboot as mb
from maxboot.cli.options import (
    By,
    Clusters,
    Groups,
    InferenceOptions,
    RunOptions,
    SecondFile,
    Source,
)
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers.groups import read_groups


def run_covariances(
    source: Source,
    run: RunOptions,
    inference: InferenceOptions,
    other: SecondFile = None,
    by: By = None,
    groups: Groups = None,
    kind: Annotated[
        Literal["covariance", "correlation", "moment"],
        Option(help="covariance, correlation or moment.", metavar="KIND"),
    ] = "covariance",
    clusters: Clusters = None,
) -> Report:
    """Test each pair's covariance, or its difference between two groups."""
    data = read_groups(source, other, by, groups, clusters)
    keywords = run.make_keywords(
        kind=kind, clusters=data.clusters, alternative=inference.alternative
    )
    result = mb.covariances(*data.tables, **keywords)
    title = f"{kind.capitalize()}s{data.contrast}"
    return Report.from_inference(result, title, data.datasets, inference)
