"""The options that the commands share for binary, count and survival outcomes."""

import re
from typing import Annotated, Literal

from typer import Option
lazy import numpy as np

import maxboot as mb
from maxboot.cli.writers.report import Report

Family = Annotated[
    Literal["gaussian", "binomial", "poisson", "cox"],
    Option(help="gaussian, binomial, poisson or cox.", metavar="NAME"),
]
Offset = Annotated[str | None, Option(help="A known term, such as log exposure.", metavar="COLUMN")]
Event = Annotated[
    str | None, Option(help="For cox: 1 for an event, 0 if censored.", metavar="COLUMN")
]
Strata = Annotated[
    str | None, Option(help="For cox: groups with their own baseline.", metavar="COLUMN")
]
Ties = Annotated[
    Literal["efron", "breslow"] | None,
    Option(help="For cox: efron (the default) or breslow.", metavar="NAME"),
]
Exponentiate = Annotated[
    bool, Option("--exponentiate", help="Write odds, rate or hazard ratios to the table.")
]


def check_exponentiate(family: str, exponentiate: bool) -> None:
    if exponentiate and family == "gaussian":
        hint = "Pass --family binomial, poisson or cox."
        raise mb.InputError("A linear model has no ratios.", parameter="--exponentiate", hint=hint)


def exponentiate_tables(report: Report) -> None:
    """Convert the estimates and limits in the tables of ``report`` to ratios."""
    labels = ["estimate", "low", "high"]
    with np.errstate(over="ignore"):
        report.table = report.table.assign(**np.exp(report.table[labels]))
        report.highlights = report.highlights.assign(**np.exp(report.highlights.filter(labels)))
    report.finding = re.sub(r"\blog (?=(odds|rate|hazard) ratio)", "", report.finding)
    report.notes.append(
        "In the tables, estimate, low and high are ratios; standard errors are on the log scale."
    )
