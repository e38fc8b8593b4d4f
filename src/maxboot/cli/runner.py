"""The steps around every command: validate the output paths, analyze, write, print."""

import inspect
import shlex
import sys
import warnings
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import typer

from maxboot.cli.messages import format_error, translate_keywords
from maxboot.cli.options import InferenceOptions, RunOptions
from maxboot.cli.writers.destinations import validate_output_paths
from maxboot.cli.writers.report import Report
from maxboot.utils.errors import InputError, ValidityWarning
lazy from maxboot.cli.writers.files import write_outputs
lazy from maxboot.cli.writers.terminal import print_summary, report_compilation

CONNECTION_TIMEOUT_SECONDS = 10
INPUT_ERROR_STATUS = 2

type Command = Callable[..., Report]


def register_command(application: typer.Typer, name: str, command: Command) -> None:
    """Add ``command`` as ``maxboot NAME``. Each field of a dataclass parameter becomes an option.

    ``command`` must have a parameter ``run`` of type `RunOptions`. Its docstring is the help text.
    """
    declared = inspect.signature(command).parameters
    fields = {
        key: dict(inspect.signature(parameter.annotation).parameters)
        for key, parameter in declared.items()
        if is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type)
    }
    if "samples" not in declared:
        for parameters in fields.values():
            parameters.pop("sample_key", None)
    options = [item for key in declared for item in fields.get(key, {key: declared[key]}).values()]

    def run_with_options(context: typer.Context, **values: Any) -> None:
        option_names = set(values)
        try:
            for key, field_names in fields.items():
                arguments = {field: values.pop(field) for field in field_names}
                values[key] = declared[key].annotation(**arguments)
            _run_command(command, values, context.obj, option_names)
        except InputError as error:
            print(f"Error: {format_error(error, option_names)}", file=sys.stderr)
            raise typer.Exit(INPUT_ERROR_STATUS) from None

    keyword_only = inspect.Parameter.KEYWORD_ONLY
    options.append(inspect.Parameter("context", keyword_only, annotation=typer.Context))
    signature = inspect.Signature([option.replace(kind=keyword_only) for option in options])
    run_with_options.__signature__ = signature  # type: ignore[attr-defined]
    application.command(name, help=command.__doc__)(run_with_options)


def _run_command(
    command: Command, values: dict[str, Any], arguments: list[str], option_names: Collection[str]
) -> None:
    run: RunOptions = values["run"]
    inference = [value for value in values.values() if isinstance(value, InferenceOptions)]
    set_paths = [path for options in inference for path in options.sets_out or []]
    output_paths = [*(run.out or []), *set_paths]
    if {path.resolve() for path in set_paths} & {path.resolve() for path in run.out or []}:
        raise InputError("--out and --sets-out must name different files.")
    validate_output_paths(run.out or [], _list_input_paths(values), "--out")
    validate_output_paths(set_paths, _list_input_paths(values), "--sets-out")
    has_seed = any(argument.partition("=")[0] == "--seed" for argument in arguments)
    command_line = ["maxboot", *arguments, *([] if has_seed else ["--seed", str(run.seed)])]
    try:
        with (
            _connect_to_cluster(run.scheduler),
            report_compilation() if sys.stderr.isatty() else nullcontext(),
            warnings.catch_warnings(action="ignore", category=ValidityWarning),  # Printed as notes.
        ):
            report = command(**values)
            report.notes = [translate_keywords(note, option_names) for note in report.notes]
            reports = dict.fromkeys(run.out or [], report)
            reports |= {path: report.to_set_report() for path in set_paths}
            write_outputs(reports, shlex.join(command_line))
            print_summary(report, output_paths)
    except MemoryError:
        raise InputError("Out of memory. Select fewer columns or reduce --n-resamples.") from None


def _list_input_paths(values: dict[str, Any]) -> list[Path]:
    """Return the value of every option that names one file. The value of --out is a list."""
    groups = [vars(value) if is_dataclass(value) else {key: value} for key, value in values.items()]
    return [value for group in groups for value in group.values() if isinstance(value, Path)]


def _connect_to_cluster(address: str | None) -> AbstractContextManager[object]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler requires Dask. Install maxboot[dask].") from None
    try:
        client: AbstractContextManager[object] = Client(address, timeout=CONNECTION_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: can't connect to {address}. {error}") from None
    return client
