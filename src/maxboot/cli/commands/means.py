"""``maxboot means``."""

from typing import Annotated, Literal

from typer import Option

import maxboot as mb
from maxboot.cli.options import (
    BlockLength,
    By,
    Clusters,
    Groups,
    InferenceOptions,
    RunOptions,
    Samples,
    SecondFile,
    Source,
    Weights,
    parse_number_or_keyword,
)
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers.groups import read_groups


def run_means(
    source: Source,
    run: RunOptions,
    inference: InferenceOptions,
    other: SecondFile = None,
    samples: Samples = None,
    by: By = None,
    groups: Groups = None,
    paired: Annotated[
        bool, Option("--paired", help="Match the samples' rows, by identifier or else by order.")
    ] = False,
    null: Annotated[float, Option(help="The mean or difference to test.", metavar="X")] = 0.0,
    clusters: Clusters = None,
    block_length: BlockLength = None,
    bootstrap: Annotated[
        Literal["empirical", "single", "wild", "permutation"] | None,
        Option(help="empirical (the default), wild or permutation.", metavar="SCHEME"),
    ] = None,
    weights: Weights = None,
) -> Report:
    """Test each column's mean, or its difference between two groups."""
    data = read_groups(
        source, other, by, groups, clusters, samples=samples, paired=paired, by_column=True
    )
    keywords = run.make_keywords(
        paired=paired,
        null=null,
        clusters=data.clusters,
        block_length=parse_number_or_keyword(block_length),
        bootstrap=bootstrap,
        weights=weights,
        alternative=inference.alternative,
        nan_policy="omit" if source.omit_missing else None,
    )
    result = mb.means(*data.tables, **keywords)
    return Report.from_inference(result, f"Means{data.contrast}", data.datasets, inference)
