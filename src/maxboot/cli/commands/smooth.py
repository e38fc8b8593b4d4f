"""``maxboot smooth``."""

from typing import Annotated, Literal

from typer import Option
lazy import pandas as pd

import maxboot as mb
from maxboot.cli.options import (
    BlockLength,
    Categorical,
    Clusters,
    Level,
    RunOptions,
    Source,
    parse_number_or_keyword,
    split_names,
)
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers import read_dataset


def run_smooth(
    source: Source,
    x: Annotated[list[str], Option(help="One to three, of numbers or dates.", metavar="COLUMNS")],
    y: Annotated[str, Option(help="The response.", metavar="COLUMN")],
    run: RunOptions,
    derivative: Annotated[
        str, Option(help="1 for the slope; for a surface, such as 1,0.", metavar="ORDER")
    ] = "0",
    basis: Annotated[
        Literal["spline", "fourier", "polynomial", "kernel"],
        Option(help="spline, fourier, polynomial or kernel.", metavar="KIND"),
    ] = "spline",
    adapt: Annotated[
        Literal["global", "local"], Option(help="Whether the smoothness may vary along x.")
    ] = "global",
    by: Annotated[
        str | None, Option(help="Fit one curve for each group of this column.", metavar="COLUMN")
    ] = None,
    compare: Annotated[
        list[str] | None, Option(help="With --by, report curve A minus curve B.", metavar="A,B")
    ] = None,
    controls: Annotated[
        list[str] | None, Option(help="Adjust linearly for these columns.", metavar="COLUMNS")
    ] = None,
    categorical: Categorical = None,
    clusters: Clusters = None,
    block_length: BlockLength = None,
    level: Level = 0.95,
) -> Report:
    """Fit a curve or surface, with a simultaneous confidence band."""
    if source.only or source.drop:
        raise mb.InputError("smooth reads only the named columns; it takes no --only or --drop.")
    if compare and by is None:
        raise mb.InputError("--compare requires --by.")
    if categorical and not controls:
        raise mb.InputError("--categorical requires --controls.")
    dataset = read_dataset(source)
    coordinates = [dataset.read_coordinates(name, "--x") for name in split_names(x, dataset.names)]
    if not coordinates:
        raise mb.InputError("--x must name a column.")
    points, response, groups, covariates, labels = dataset.select_complete_rows(
        pd.concat(coordinates, axis=1),
        dataset.read_response(y, "--y"),
        dataset.read_labels(by, "--by"),
        dataset.read_variables(controls, "--controls", categorical),
        dataset.read_labels(clusters, "--clusters"),
    )
    keywords = run.make_keywords(
        derivative=tuple(map(parse_number_or_keyword, derivative.split(","))),
        basis=basis,
        adapt=adapt,
        by=groups,
        controls=covariates,
        clusters=labels,
        block_length=None if block_length is None else parse_number_or_keyword(block_length),
    )
    result = mb.smooth(points.squeeze(axis=1), response, **keywords)
    title = f"{response.name} against {' and '.join(points.columns)}"
    if compare:
        result = _compare_groups(result, compare)
    return Report(result, title if by is None else f"{title}, by {by}", [dataset], level)


def _compare_groups(curves: mb.Curves, requested: list[str]) -> mb.CurveDifference:
    labels = {str(label): label for label in curves}
    names = split_names(requested, list(labels))
    if len(names) != 2:
        raise mb.InputError(f"--compare must name two groups; got {len(names)}.")
    first, second = (labels.get(name, name) for name in names)
    return curves.compare(first, second)
