"""``maxboot hidden-markov``."""

from typing import Annotated, Literal

from typer import Option

import maxboot as mb
from maxboot.cli.options import Level, RunOptions, Source, Time
from maxboot.cli.writers.report import Report
lazy from maxboot.cli.readers import read_dataset
lazy from maxboot.cli.readers.series import read_series


def run_hidden_markov(
    source: Source,
    run: RunOptions,
    n_states: Annotated[
        int | None, Option(help="Number of states; tested by default.", min=1, metavar="N")
    ] = None,
    max_states: Annotated[
        int | None, Option(help="Largest number of states to test.", min=1, metavar="N")
    ] = None,
    emission: Annotated[
        Literal["nonparametric", "gaussian", "poisson"],
        Option(help="nonparametric, gaussian or poisson.", metavar="DISTRIBUTION"),
    ] = "nonparametric",
    time: Time = None,
    sequences: Annotated[
        str | None, Option(help="Labels of independent sequences.", metavar="COLUMN")
    ] = None,
    level: Level = 0.975,
) -> Report:
    """Find the hidden states of a series, and how many there are."""
    dataset = read_dataset(source)
    series = read_series(dataset, time, sequences=sequences, keep_missing=True)
    lengths = None if sequences is None else series.groupby(level=0, sort=False).size()
    keywords = run.make_keywords(n_states=n_states, max_states=max_states, lengths=lengths)
    fit = mb.hidden_markov(series, emission=emission, level=level, nan_policy="omit", **keywords)
    report = Report(fit, "Hidden states", [dataset])
    table = fit.to_frame()
    if sequences is not None:
        table = table.assign(sequence=table.index.get_level_values(0)).droplevel(0)
    report.table = table.rename_axis("name")
    return report
