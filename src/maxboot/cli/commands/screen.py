"""``maxboot screen``."""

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
    Categorical,
    Clusters,
    InferenceOptions,
    RunOptions,
    Samples,
    Source,
    Target,
)
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers import read_dataset


def run_screen(
    source: Source,
    target: Target,
    run: RunOptions,
    inference: InferenceOptions,
    samples: Samples = None,
    design: Annotated[
        Literal["random", "fixed"], Option(help="Whether the predictors were sampled or set.")
    ] = "random",
    kind: Annotated[
        Literal["covariance", "correlation"] | None, Option(help="What to estimate.")
    ] = None,
    categorical: Categorical = None,
    clusters: Clusters = None,
    bootstrap: Annotated[
        Literal["empirical", "single", "wild", "permutation"] | None,
        Option(help="empirical (the default), single, wild or permutation.", metavar="SCHEME"),
    ] = None,
    family: Family = "gaussian",
    controls: Annotated[
        list[str] | None, Option(help="With --family: covariates to adjust for.", metavar="COLUMNS")
    ] = None,
    offset: Offset = None,
    event: Event = None,
    strata: Strata = None,
    ties: Ties = None,
    exponentiate: Exponentiate = False,
) -> Report:
    """Test the marginal association of each column with a response."""
    check_exponentiate(family, exponentiate)
    dataset = read_dataset(source, samples=samples, allow_streaming=not categorical)
    y = dataset.read_response(target, "--target")
    row_data = {
        "event": None if event is None else dataset.read_response(event, "--event"),
        "offset": dataset.read_numbers(offset, "--offset"),
        "strata": dataset.read_labels(strata, "--strata"),
        "clusters": dataset.read_labels(clusters, "--clusters"),
        "controls": dataset.read_variables(controls, "--controls", categorical),
    }
    control_names = dataset.find_names(controls, "--controls")
    factor_names = dataset.find_names(categorical, "--categorical")
    screened_factors = [name for name in factor_names if name not in control_names]
    X, y, *columns = dataset.select_complete_rows(
        dataset.read_predictors(screened_factors), y, *row_data.values()
    )
    keywords = run.make_keywords(
        design=design,
        kind=kind,
        family=family,
        ties=ties,
        bootstrap=bootstrap,
        alternative=inference.alternative,
        **dict(zip(row_data, columns, strict=True)),
    )
    result = mb.screen(X, y, **keywords)
    report = Report.from_inference(result, f"Associations with {y.name}", [dataset], inference)
    if exponentiate:
        exponentiate_tables(report)
    return report
