"""``maxboot density``."""

from typing import Annotated

from typer import Option

import maxboot as mb
from maxboot.cli.options import Clusters, Level, RunOptions, Source, parse_number_or_keyword
from maxboot.cli.writers.report import Report
from maxboot.utils.formatting import format_list
lazy from maxboot.cli.readers import read_dataset

MAX_DIMENSIONS = 3


def run_density(
    source: Source,
    run: RunOptions,
    bandwidth: Annotated[
        str, Option(help="The kernel's standard deviation, or auto.", metavar="WIDTH")
    ] = "auto",
    debias: Annotated[
        bool, Option("--debias", help="Cover the density itself, not its smoothed version.")
    ] = False,
    mass: Annotated[
        float | None, Option(help="Find the highest-density region of this mass.", metavar="P")
    ] = None,
    height: Annotated[
        float | None, Option(help="Find the level set at this density.", metavar="X")
    ] = None,
    ridges: Annotated[bool, Option("--ridges", help="Find the density's ridges.")] = False,
    clusters: Clusters = None,
    level: Level = 0.95,
) -> Report:
    """Estimate a density, with its modes, level sets or ridges."""
    if (mass is not None) + (height is not None) + ridges > 1:
        raise mb.InputError("--mass, --height and --ridges are mutually exclusive.")
    dataset = read_dataset(source)
    labels = dataset.read_labels(clusters, "--clusters")
    points, labels = dataset.select_complete_rows(dataset.read_measurements(), labels)
    if points.shape[1] > MAX_DIMENSIONS:
        raise mb.InputError(
            f"A density has at most {MAX_DIMENSIONS} dimensions; {source.file} has "
            f"{points.shape[1]:,} numeric columns ({format_list(points.columns)}). Select with "
            "--only."
        )
    keywords = run.make_keywords(
        bandwidth=parse_number_or_keyword(bandwidth), debias=debias, clusters=labels
    )
    density = mb.density(points, **keywords)
    title = f"Density of {' and '.join(points.columns)}"
    if ridges:
        return Report(density.ridges(level), title, [dataset])
    if mass is not None or height is not None:
        return Report(density.level_set(height, mass=mass, level=level), title, [dataset])
    return Report(density, title, [dataset], level)
