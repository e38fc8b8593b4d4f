"""The base class of all results, and their text and HTML summaries."""

import html
import textwrap
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import wraps
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.utils.errors import Caveat, ValidityWarning
from maxboot.utils.formatting import format_list

SUMMARY_ROWS = 10
MAX_LISTED_REASONS = 6


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(ABC):
    """The immutable outcome of an analysis.

    Attributes
    ----------
    method : str
        A methods paragraph that states what was computed.
    seed : int
        The value of ``rng`` that reproduces the run.
    notes : tuple of str
        Remarks on the data and caveats on validity.
    excluded : dict
        ``{name: reason}`` for the columns that could not be analyzed.
    """

    method: str
    seed: int
    notes: tuple[str, ...] = ()
    excluded: Mapping[Any, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if isinstance(value, np.ndarray):
                object.__setattr__(self, item.name, make_read_only(value))

    @property
    @abstractmethod
    def finding(self) -> str:
        """The main result, as text."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Return the whole result as a table."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the result on ``ax``, or on new axes."""

    def highlights(self) -> pd.DataFrame:
        """Return the rows that a summary shows; there may be none."""
        return self.to_frame().head(SUMMARY_ROWS)

    def remarks(self) -> list[str]:
        """Return the notes, and one line for each exclusion reason."""
        return [*self.notes, *format_exclusions(self.excluded, "See `excluded` for the rest.")]

    def __repr__(self) -> str:
        table = self.highlights()
        parts = [textwrap.fill(self.finding, 100)]
        if len(table):
            parts.append(table.to_string(float_format=format_number, index_names=False))
        if remarks := self.remarks():
            parts.append("\n".join(textwrap.fill(line, 100) for line in remarks))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        table = self.highlights()
        # The classes keep a notebook from typesetting dollar signs in names as mathematics.
        parts = ['<div class="tex2jax_ignore mathjax_ignore">']
        parts.append(f"<p><strong>{html.escape(self.finding)}</strong></p>")
        if len(table):
            parts.append(table.to_html(float_format=format_number, index_names=False, border=0))
        parts += [f"<p>{html.escape(line)}</p>" for line in self.remarks()]
        return "\n".join([*parts, "</div>"])


def warn_caveats[**Parameters, Outcome: Result](
    function: Callable[Parameters, Outcome],
) -> Callable[Parameters, Outcome]:
    """Decorate a public function to issue each `Caveat` in its result's notes as a warning."""

    @wraps(function)
    def call_and_warn(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Outcome:
        result = function(*args, **kwargs)
        for note in result.notes:
            if isinstance(note, Caveat):
                warnings.warn(str(note), ValidityWarning, stacklevel=2)
        return result

    return call_and_warn


def make_read_only[Array: np.ndarray[Any, Any]](array: Array) -> Array:
    """Return a view of ``array`` that can't be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def format_exclusions(excluded: Mapping[Any, str], overflow_line: str) -> list[str]:
    """Return one line for each of the first reasons, then ``overflow_line`` if there are more."""
    names_by_reason: dict[str, list[Any]] = {}
    for name, reason in excluded.items():
        names_by_reason.setdefault(reason, []).append(name)
    lines = [f"Excluded {format_list(names)}: {why}." for why, names in names_by_reason.items()]
    if len(lines) > MAX_LISTED_REASONS:
        return [*lines[:MAX_LISTED_REASONS], overflow_line]
    return lines


def format_number(number: float) -> str:
    return f"{number:.4g}"
