"""The summary that a command prints."""

import io
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
lazy from numba.core import event

from maxboot.cli.writers.report import Report, is_default_index, sort_sets
from maxboot.core.inference.result import format_exclusions

MAX_TEXT_WIDTH = 100
MAX_TABLE_WIDTH = 500
MAX_COLUMN_WIDTH = 32
MAX_SET_ROWS = 10


def report_compilation() -> AbstractContextManager[object]:
    """Explain the delay when Numba first compiles a kernel. Loading from its cache is silent."""

    class CompilationListener(event.Listener):  # type: ignore[misc]
        has_started = False

        def on_start(self, _: object) -> None:
            if not self.has_started:
                print("Compiling numerical kernels; later runs reuse them.", file=sys.stderr)
            self.has_started = True

        def on_end(self, _: object) -> None:
            pass

    context: AbstractContextManager[object]
    context = event.install_listener("numba:compile", CompilationListener())
    return context


def print_summary(report: Report, output_paths: Sequence[Path]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console(markup=False, highlight=False, emoji=False)
    table_width = console.width if console.is_terminal else MAX_TABLE_WIDTH

    def print_text(text: str, style: str = "") -> None:
        width = min(console.width, MAX_TEXT_WIDTH)
        console.print(text, style=style, width=width, soft_wrap=not console.is_terminal)

    print_text(report.finding, "bold")
    if len(report.highlights):
        console.print()
        _print_table(report.highlights, table_width)
    if report.sets is not None:
        console.print()
        _print_table(sort_sets(report.sets).head(MAX_SET_ROWS), table_width)
    overflow_line = "An .html or .json output lists every exclusion."
    if remarks := report.notes + format_exclusions(report.excluded, overflow_line):
        console.print()
    for remark in remarks:
        print_text(remark)
    if output_paths:
        console.print()
        print_text(f"Wrote {', '.join(map(str, output_paths))}", "dim")


def _print_table(frame: pd.DataFrame, width: int) -> None:
    """Drop the least important columns to fit ``width``; never truncate a number."""
    console = Console(width=MAX_TABLE_WIDTH)
    for name in "statistic", "std_error", "p_value":
        if console.measure(_build_table(frame)).maximum > width:
            frame = frame.drop(columns=name, errors="ignore")
    console.print(_build_table(frame))


def _build_table(frame: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    if not is_default_index(frame.index):
        frame = frame.reset_index(names=frame.index.name or "name", allow_duplicates=True)
    for name, dtype in frame.dtypes.items():
        table.add_column(
            Text(f" {name}"),
            justify="right" if dtype.kind in "iuf" else "left",
            max_width=2 * MAX_COLUMN_WIDTH if name == "set" else MAX_COLUMN_WIDTH,
            no_wrap=True,
        )
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(f" {_format_cell(value)}") for value in row))
    return table


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    return str(value).removesuffix(" 00:00:00")
