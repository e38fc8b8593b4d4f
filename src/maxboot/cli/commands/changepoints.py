"""``maxboot changepoints``."""

from typing import Annotated, Literal

import typer

import maxboot as mb
from maxboot.cli.options import Level, RunOptions, Source, Time
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers import read_dataset
lazy from maxboot.cli.readers.series import read_series

Model = Annotated[
    Literal["mean", "trend", "variance"],
    typer.Option(help="What is constant between changes; a trend is a straight line."),
]
Period = Annotated[
    int | None, typer.Option(help="Rows in a seasonal cycle, such as 12 for monthly data.")
]


def run_changepoints(
    source: Source,
    run: RunOptions,
    time: Time = None,
    model: Model = "mean",
    period: Period = None,
    level: Level = 0.95,
) -> Report:
    """Detect changes in the mean, trend or variance of one series or many."""
    dataset = read_dataset(source)
    # A trend and a season count rows, so omitted rows must keep their positions.
    series = read_series(dataset, time, keep_missing=model == "trend" or period is not None)
    keywords = run.make_keywords(model=model, period=period, nan_policy="omit")
    result = mb.changepoints(series, level=level, **keywords)
    report = Report(result, f"Changes in the {model}", [dataset])
    report.highlights = report.highlights.rename_axis("first_after")
    return report
