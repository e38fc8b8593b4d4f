"""The plot, and the self-contained HTML report."""

import base64
import io
import json
import warnings
from importlib.metadata import version

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib import pyplot

from maxboot.cli.writers.report import Report, is_default_index, sort_sets

DOTS_PER_INCH = 160
MAX_ROWS = 250_000
"""Limits the file size. The rows with the smallest p-values are kept."""

COLUMN_DESCRIPTIONS = {
    "std_error": "standard error of the estimate",
    "statistic": "test statistic",
    "p_value": "unadjusted p-value",
    "p_adjusted": "p-value adjusted for the familywise error rate",
    "low": "lower confidence limit",
    "high": "upper confidence limit",
    "q_value": "p-value adjusted for the false discovery rate",
}


def render_png(report: Report) -> bytes:
    pyplot.switch_backend("agg")
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        report.draw_plot()
        pyplot.savefig(image, format="png", dpi=DOTS_PER_INCH)
    pyplot.close()
    return image.getvalue()


def render_html(report: Report, command_line: str) -> str:
    table = _sort_by_significance(report.flatten_table()).head(MAX_ROWS)
    if is_default_index(report.table.index):
        table = table.drop(columns="name")
    # The summary is repeated only if it has columns of its own, as a density's modes do.
    has_own_columns = not report.highlights.columns.isin(report.table.columns).all()
    excluded = pd.DataFrame(report.excluded.items(), columns=["name", "reason"])
    environment = Environment(loader=PackageLoader("maxboot.cli.writers"), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        report=report,
        image=base64.b64encode(render_png(report)).decode(),
        highlights=_serialize_columns(report.highlights) if has_own_columns else [],
        results=_serialize_columns(table),
        sets=[]
        if report.sets is None
        else _serialize_columns(sort_sets(report.sets).reset_index()),
        omitted_row_count=len(report.table) - len(table),
        excluded=_serialize_columns(excluded.head(MAX_ROWS)),
        descriptions={name: text for name, text in COLUMN_DESCRIPTIONS.items() if name in table},
        command_line=command_line,
        version=version("maxboot"),
    )


def _sort_by_significance(table: pd.DataFrame) -> pd.DataFrame:
    """Rank tests and selected features. Grids and change points keep their order."""
    if "statistic" not in table or not {"p_adjusted", "selected"} & set(table):
        return table
    primary_key = table["p_adjusted"] if "p_adjusted" in table else ~table["selected"]
    return table.iloc[np.lexsort((-table["statistic"].abs(), primary_key))]


def _serialize_columns(table: pd.DataFrame) -> list[dict[str, object]]:
    return [
        {"name": str(name), "numeric": cells.dtype.kind in "iuf", "cells": _serialize_cells(cells)}
        for name, cells in table.items()
    ]


def _serialize_cells(cells: pd.Series) -> list[float | str]:
    if cells.dtype.kind not in "iuf":
        return [*cells.astype(str).where(cells.notna(), "")]
    # Nine digits keep the file small, and still distinguish coordinates such as 20240131.
    rounded = (float(f"{value:.9g}") for value in cells.to_numpy(float, na_value=np.nan))
    return [value if np.isfinite(value) else json.dumps(value) for value in rounded]
