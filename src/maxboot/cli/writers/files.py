"""Output files. None is replaced until all have been written and flushed to disk."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pandas as pd

from maxboot.cli.writers.report import Report
from maxboot.utils.errors import InputError
lazy from maxboot.cli.writers.html import render_html, render_png

_FORMULA_PREFIXES = tuple("=+-@\t\r")


def write_outputs(reports: Mapping[Path, Report], command_line: str) -> None:
    paths_by_target = {path.resolve(): path for path in reports}
    temporary_paths = {}
    with ExitStack() as stack:
        try:
            for target, path in paths_by_target.items():
                directory = stack.enter_context(TemporaryDirectory(".tmp", ".", target.parent))
                temporary_paths[target] = Path(directory, path.name)
                with temporary_paths[target].open("wb") as file:
                    _write_report(reports[path], file, path.suffix.lower(), command_line)
                    file.flush()
                    os.fsync(file.fileno())
                if target.exists():
                    shutil.copymode(target, temporary_paths[target])
            for target, temporary_path in temporary_paths.items():
                temporary_path.replace(target)
        except OSError as error:
            path = paths_by_target[target]
            raise InputError(f"{path} can't be written: {error.strerror}.") from None


def _write_report(report: Report, file: BinaryIO, suffix: str, command_line: str) -> None:
    match suffix:
        case ".csv":
            _escape_formulas(report.flatten_table()).to_csv(file, index=False)
        case ".parquet":
            report.flatten_table().to_parquet(file, index=False)
        case ".json":
            file.write(_render_json(report, command_line).encode())
        case ".png":
            file.write(render_png(report))
        case ".html":
            file.write(render_html(report, command_line).encode(errors="replace"))


def _escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""

    def escape_cells(cells: pd.Series) -> pd.Series:
        text = cells.astype("string")
        is_formula = text.str.startswith(_FORMULA_PREFIXES, na=False)
        text[is_formula] = "'" + text[is_formula]
        return text

    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        table[name] = escape_cells(table[name])
    return table.set_axis(escape_cells(pd.Series(table.columns)), axis=1)


def _render_json(report: Report, command_line: str) -> str:
    content = {
        "finding": report.finding,
        "method": report.method,
        "command": command_line,
        "seed": report.seed,
        "notes": report.notes,
        "excluded": {str(name): reason for name, reason in report.excluded.items()},
        "table": _to_records(report.flatten_table()),
    }
    if report.sets is not None:
        content["sets"] = _to_records(report.sets.reset_index(names="name"))
    return json.dumps(content, indent=1, default=str, allow_nan=False) + "\n"


def _to_records(table: pd.DataFrame) -> object:
    is_finite = table.notna() & ~table.isin([float("inf"), -float("inf")])  # JSON has no infinity.
    return table.astype(object).where(is_finite, None).to_dict("records")
