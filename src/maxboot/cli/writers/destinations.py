"""Validation of --out and --sets-out, before any work is done."""

import os
from collections.abc import Sequence
from pathlib import Path

from maxboot.cli.options import STANDARD_INPUT
from maxboot.utils.errors import InputError

OUTPUT_SUFFIXES = (".csv", ".json", ".parquet", ".html", ".png")


def validate_output_paths(
    output_paths: Sequence[Path], input_paths: Sequence[Path], option: str
) -> None:
    for path in output_paths:
        directory = Path(os.path.realpath(path)).parent
        if path.suffix.lower() not in OUTPUT_SUFFIXES:
            suffixes = ", ".join(OUTPUT_SUFFIXES)
            raise InputError(f"{option} must end in one of {suffixes}; got {path}.")
        if not directory.is_dir():
            raise InputError(f"{option} {path}: the directory {path.parent} does not exist.")
        if path.is_dir():
            raise InputError(f"{option} {path} is a directory. Pass the path of a file.")
        if not os.access(directory, os.W_OK):
            raise InputError(f"{option} {path}: the directory {path.parent} is not writable.")
        if path.exists() and any(_is_same_input(path, input_path) for input_path in input_paths):
            raise InputError(f"{option} {path} is an input file, which would be overwritten.")


def _is_same_input(path: Path, input_path: Path) -> bool:
    """Return whether ``path`` is ``input_path``, or is inside that Parquet directory."""
    if input_path == STANDARD_INPUT:
        input_path = Path("/dev/stdin")
    if input_path.is_dir():
        return path.resolve().is_relative_to(input_path.resolve())
    return input_path.exists() and path.samefile(input_path)
