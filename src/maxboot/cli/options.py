"""Options that commands share."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from maxboot.utils.errors import InputError

STANDARD_INPUT = Path("-")
DEFAULT_LEVEL = 0.95

InputOption = partial(Option, rich_help_panel="Reading the file")
SetOption = partial(Option, rich_help_panel="Sets of columns")
RunOption = partial(Option, rich_help_panel="Output and resampling")


def _validate_date_format(date_format: str | None) -> str | None:
    try:
        if date_format is not None:
            datetime.strptime(datetime.now(UTC).strftime(date_format), date_format)
    except ValueError, re.error:
        raise BadParameter(f"must be a format such as %d/%m/%Y; got {date_format!r}.") from None
    return date_format


def _validate_encoding(encoding: str | None) -> str | None:
    try:
        "a".encode(encoding or "utf-8")
    except LookupError, ValueError:
        raise BadParameter(f"must be a text encoding; got {encoding!r}.") from None
    return encoding


def _validate_level(level: float) -> float:
    if not 0 < level < 1:
        raise BadParameter(f"must be between 0 and 1, such as 0.95; got {level:g}.")
    return level


# Typer does not resolve the aliases that a `type` statement creates.
Target = Annotated[str, Option(help="The response.", metavar="COLUMN")]
Clusters = Annotated[
    str | None, Option(help="Labels of rows that are resampled together.", metavar="COLUMN")
]
Categorical = Annotated[
    list[str] | None, Option(help="Columns whose codes are factor levels.", metavar="COLUMNS")
]
Level = Annotated[float, Option(help="Confidence level.", callback=_validate_level, metavar="P")]
Weights = Annotated[
    Literal["rademacher", "gaussian", "mammen"] | None,
    Option(help="Multipliers: rademacher, gaussian or mammen.", metavar="DISTRIBUTION"),
]
BlockLength = Annotated[
    str | None, Option(help="For rows in time order: a block length, or auto.", metavar="ROWS")
]
Time = Annotated[
    str | None, Option(help="Sorts and labels the rows; detected by default.", metavar="COLUMN")
]
Samples = Annotated[
    Path | None, InputOption(help="A sample sheet, joined by identifier.", metavar="FILE")
]
SecondFile = Annotated[
    Path | None, Argument(help="A second sample, with the same columns.", show_default=False)
]
By = Annotated[str | None, Option(help="Compare the two groups of this column.", metavar="COLUMN")]
Groups = Annotated[
    list[str] | None, Option(help="Which groups, and in which order: A minus B.", metavar="A,B")
]


@dataclass(frozen=True)
class Source:
    """An input file and the options for reading it."""

    file: Annotated[
        Path,
        Argument(help="CSV or TSV, Excel, Parquet, Stata or .npy; - for standard input."),
    ]
    only: Annotated[
        list[str] | None, InputOption(help="Analyze only these.", metavar="COLUMNS")
    ] = None
    drop: Annotated[list[str] | None, InputOption(help="Exclude these.", metavar="COLUMNS")] = None
    keep: Annotated[
        list[str] | None,
        InputOption(help="Read these as they are, not as identifiers or dates.", metavar="COLUMNS"),
    ] = None
    transpose: Annotated[
        bool, InputOption("--transpose", help="Variables are in rows, observations in columns.")
    ] = False
    omit_missing: Annotated[bool, InputOption("--omit-missing", help="Omit missing cells.")] = False
    sheet: Annotated[str | None, InputOption(help="The worksheet to read.", metavar="NAME")] = None
    header_line: Annotated[
        int | None, InputOption(help="Line number of the header; 0 for none.", min=0, metavar="N")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, InputOption(help="The decimal mark: . or ,", metavar="MARK")
    ] = None
    date_format: Annotated[
        str | None,
        InputOption(help="Such as %d/%m/%Y.", metavar="FORMAT", callback=_validate_date_format),
    ] = None
    summary_rows: Annotated[
        Literal["drop", "keep"] | None,
        InputOption(help="For rows that may be totals: drop or keep.", metavar="ACTION"),
    ] = None
    encoding: Annotated[
        str | None,
        InputOption(help="Such as shift_jis.", metavar="NAME", callback=_validate_encoding),
    ] = None
    sample_key: Annotated[
        str | None,
        InputOption(help="The key of --samples: its column, or DATA=SHEET.", metavar="COLUMN"),
    ] = None


@dataclass(frozen=True)
class RunOptions:
    """How to resample, and where to write the result."""

    out: Annotated[
        list[Path] | None,
        RunOption(help="Write a .csv, .json, .parquet, .html or .png; repeatable.", metavar="FILE"),
    ] = None
    seed: Annotated[int, RunOption(help="Seed of the resamples.", min=0, metavar="N")] = 0
    n_resamples: Annotated[
        int | None, RunOption(help="Number of resamples.", min=1, metavar="N")
    ] = None
    workers: Annotated[int | None, RunOption(help="Number of threads.", min=1, metavar="N")] = None
    scheduler: Annotated[
        str | None, RunOption(help="Run on the Dask cluster at this address.", metavar="ADDRESS")
    ] = None

    def make_keywords(self, **options: object) -> dict[str, Any]:
        """Return the library's keywords. None keeps a default, and "none" is passed as None."""
        options |= {"rng": self.seed, "n_resamples": self.n_resamples, "workers": self.workers}
        return {
            name: None if isinstance(value, str) and value == "none" else value
            for name, value in options.items()
            if value is not None
        }


@dataclass(frozen=True)
class InferenceOptions:
    """Options of every command whose result is an `Inference`."""

    alternative: Annotated[
        Literal["two-sided", "greater", "less"],
        Option(help="two-sided, greater or less.", metavar="SIDE"),
    ] = "two-sided"
    level: Level = DEFAULT_LEVEL
    plot: Annotated[
        Literal["intervals", "volcano", "manhattan"] | None,
        RunOption(help="The plot: intervals, volcano or manhattan.", metavar="KIND"),
    ] = None
    sets: Annotated[
        Path | None,
        SetOption(help="Also test the sets of this GMT file.", exists=True, metavar="FILE"),
    ] = None
    set_statistic: Annotated[
        Literal["sum", "max"] | None,
        SetOption(help="sum (the default) for many small effects, or max.", metavar="NAME"),
    ] = None
    sets_out: Annotated[
        list[Path] | None, SetOption(help="As --out, for the table of sets.", metavar="FILE")
    ] = None

    def __post_init__(self) -> None:
        if self.sets is None and (self.set_statistic or self.sets_out):
            raise InputError("--set-statistic and --sets-out require --sets.")


def split_names(values: Iterable[str] | None, known_names: Collection[str] = ()) -> list[str]:
    """Split repeated or comma-separated option values. ``known_names`` keep their commas."""
    lists = ([value] if value in known_names else value.split(",") for value in values or ())
    return [name.strip() for names in lists for name in names if name.strip()]


def parse_number_or_keyword(text: str | None) -> float | str | None:
    """Parse an option such as --alpha, a number or "auto". The library validates the keyword."""
    if text is None:
        return None
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text
