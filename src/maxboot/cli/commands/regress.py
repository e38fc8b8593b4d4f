"""``maxboot regress``."""

from typing import Annotated, Literal

from typer import Option

import maxboot as mb
from maxboot.cli.commands.families import (
    Event,
    Exponentiate,
    Family,
    Offset,
    Strata,
    Ties,
    check_exponentiate,
    exponentiate_tables,
)
from maxboot.cli.options import (
    BlockLength,
    Categorical,
    Clusters,
    InferenceOptions,
    RunOptions,
    Source,
    Target,
    Weights,
    parse_number_or_keyword,
)
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers import read_dataset


def run_regress(
    source: Source,
    target: Target,
    run: RunOptions,
    inference: InferenceOptions,
    infer: Annotated[
        list[str] | None, Option(help="Test only these; adjust for all.", metavar="COLUMNS")
    ] = None,
    controls: Annotated[
        list[str] | None, Option(help="Never penalize these.", metavar="COLUMNS")
    ] = None,
    categorical: Categorical = None,
    absorb: Annotated[
        list[str] | None, Option(help="Fixed effects, fitted but not reported.", metavar="COLUMNS")
    ] = None,
    sample_weight: Annotated[
        str | None, Option(help="Sampling or precision weights.", metavar="COLUMN")
    ] = None,
    clusters: Clusters = None,
    block_length: BlockLength = None,
    family: Family = "gaussian",
    offset: Offset = None,
    event: Event = None,
    strata: Strata = None,
    ties: Ties = None,
    exponentiate: Exponentiate = False,
    bootstrap: Annotated[
        Literal["auto", "wild", "residual", "paired", "linearized", "none"] | None,
        Option(
            help="auto (the default), wild, residual, paired, linearized or none.", metavar="SCHEME"
        ),
    ] = None,
    penalty: Annotated[
        Literal["lasso", "mcp", "scad"] | None,
        Option(help="lasso (the default), mcp or scad.", metavar="NAME"),
    ] = None,
    alpha: Annotated[
        str | None, Option(help="The penalty's strength: auto, cv or a number.", metavar="STRENGTH")
    ] = None,
    std_error: Annotated[
        Literal["robust", "classic"] | None,
        Option(help="robust (the default) or classic.", metavar="KIND"),
    ] = None,
    weights: Weights = None,
) -> Report:
    """Test each coefficient of a high-dimensional regression."""
    check_exponentiate(family, exponentiate)
    dataset = read_dataset(source)
    y = dataset.read_response(target, "--target")
    row_data = {
        "event": None if event is None else dataset.read_response(event, "--event"),
        "offset": dataset.read_numbers(offset, "--offset"),
        "sample_weight": dataset.read_numbers(sample_weight, "--sample-weight"),
        "strata": dataset.read_labels(strata, "--strata"),
        "clusters": dataset.read_labels(clusters, "--clusters"),
        "absorb": dataset.read_variables(absorb, "--absorb", absorb),
    }
    X, y, *columns = dataset.select_complete_rows(
        dataset.read_predictors(categorical), y, *row_data.values()
    )
    keywords = run.make_keywords(
        targets=dataset.find_predictors(X, infer, "--infer"),
        controls=dataset.find_predictors(X, controls, "--controls"),
        block_length=parse_number_or_keyword(block_length),
        family=family,
        ties=ties,
        bootstrap=bootstrap,
        penalty=penalty,
        alpha=parse_number_or_keyword(alpha),
        std_error=std_error,
        weights=weights,
        alternative=inference.alternative,
        **dict(zip(row_data, columns, strict=True)),
    )
    result = mb.regress(X, y, **keywords)
    report = Report.from_inference(result, f"Regression of {y.name}", [dataset], inference)
    if exponentiate:
        exponentiate_tables(report)
    return report
