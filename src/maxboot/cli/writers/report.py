"""What a command returns, to be printed and written."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, Self

lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.cli.options import DEFAULT_LEVEL, InferenceOptions
from maxboot.utils.formatting import format_count, format_list
lazy from maxboot.cli.readers import Dataset
lazy from maxboot.cli.readers.sets import read_sets
lazy from maxboot.core.inference.inference import Inference
lazy from maxboot.core.inference.quantiles import orient_statistics
lazy from maxboot.core.inference.result import Result

MAX_FACTOR_NOTES = 10


class Report:
    """A result, with the notes and exclusions from reading its input files.

    A command may replace any attribute, `table` included.

    Parameters
    ----------
    level
        Confidence level, for results whose ``to_frame`` and ``plot`` take one.
    """

    def __init__(
        self,
        result: Result,
        title: str,
        datasets: Sequence[Dataset] = (),
        level: float = DEFAULT_LEVEL,
    ) -> None:
        paths = [dataset.source.file for dataset in datasets]
        file_names = " and ".join(path.name for path in paths if path.suffix)
        self.title = f"{title}, in {file_names}" if file_names else title
        self.finding, self.method, self.seed = result.finding, result.method, result.seed
        self.highlights = result.highlights()
        notes = [note for dataset in datasets for note in dataset.notes]
        self.notes = list(dict.fromkeys([*notes, *result.notes]))
        self.excluded: dict[Any, str] = {}
        for excluded in [*(dataset.excluded for dataset in datasets), result.excluded]:
            self.excluded.update(excluded)
        keywords: dict[str, Any] = {}
        if level != DEFAULT_LEVEL:
            keywords["level"] = level
            self.notes.append(
                f"The full table and the plot have a confidence level of {100 * level:g}%; the "
                f"summary has {DEFAULT_LEVEL:.0%}."
            )
        self.sets: pd.DataFrame | None = None
        self.make_table: Callable[[], pd.DataFrame] = partial(result.to_frame, **keywords)
        self.draw_plot: Callable[[], Axes] = partial(result.plot, **keywords)

    @classmethod
    def from_inference(
        cls,
        result: Inference,
        title: str,
        datasets: Sequence[Dataset],
        options: InferenceOptions,
        set_members: Sequence[object] | None = None,
    ) -> Self:
        """Report ``result``, with a joint test of each factor that has several indicators.

        ``set_members`` has, for each row of ``result``, the name by which --sets refers to it.
        """
        report = cls(result, title, datasets, options.level)
        if options.plot:
            report.draw_plot = partial(result.plot, level=options.level, kind=options.plot)
        if options.sets:
            factors = {x: name for name, names in datasets[0].indicators.items() for x in names}
            members = [factors.get(name, name) for name in result.names]
            sets = read_sets(options.sets, members if set_members is None else set_members)
            report._test_sets(result, sets, options)
        if len(tests := _test_factors(result, datasets[0].indicators)):
            report.table = pd.concat([report.table, tests])
            report.notes += [
                f"Joint test of all levels of {test.Index}: p = {test.p_value:.3g}, "
                f"adjusted p = {test.p_adjusted:.3g}."
                for test in tests.nsmallest(MAX_FACTOR_NOTES, "p_value").itertuples()
            ]
        return report

    def _test_sets(
        self, result: Inference, sets: dict[str, list[int]], options: InferenceOptions
    ) -> None:
        names = {name: result.names[indices] for name, indices in sets.items() if indices}
        self.sets = result.test_sets(names, options.set_statistic or "sum").reindex(list(sets))
        self.sets["size"] = self.sets["size"].fillna(0).astype(int)
        is_tested = self.sets["size"] > 0
        count = (self.sets["p_adjusted"] <= 0.05).sum()
        self.finding += (
            f" {count:,} of {format_count(is_tested.sum(), 'set')} {'is' if count == 1 else 'are'} "
            "significant at a familywise error rate of 5% over the sets."
        )
        if not is_tested.all():
            untested = format_list(self.sets.index[~is_tested])
            self.notes.append(f"Sets with no member among the analyzed columns: {untested}.")

    def to_set_report(self) -> Self:
        """Return a copy whose table is that of the sets."""
        report = copy(self)
        report.table, report.sets = self.sets, None
        return report

    @cached_property
    def table(self) -> pd.DataFrame:
        """The full result. It is computed only if an output file needs it."""
        return self.make_table()

    def flatten_table(self) -> pd.DataFrame:
        """Return the table as output files hold it, with the index as the column ``name``."""
        table = self.table.rename_axis("name").reset_index(allow_duplicates=True)
        # A column of the input may have the same name as a column of the result.
        is_duplicate = table.columns.duplicated()
        names = table.columns.where(~is_duplicate, table.columns.astype(str) + "_")
        return table.set_axis(names, axis=1)


def is_default_index(index: pd.Index) -> bool:
    """Return whether the labels are 0, 1, 2, ..., which are not displayed."""
    return bool(index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index))))


def sort_sets(sets: pd.DataFrame) -> pd.DataFrame:
    return sets.sort_values(["p_adjusted", "p_value"], kind="stable").rename_axis("set")


def _test_factors(result: Inference, indicators: dict[str, list[str]]) -> pd.DataFrame:
    """Test each factor by the maximum over its indicators, in one pass over the replicates."""
    factors = {x: factor for factor, names in indicators.items() if len(names) > 1 for x in names}
    if not factors:
        return pd.DataFrame()
    statistics = orient_statistics(result.statistic, result.alternative)
    rows = pd.DataFrame({"statistic": statistics, "p_adjusted": result.p_adjusted}, result.names)
    groups = rows.dropna().groupby(factors, sort=False)
    tests = groups.agg({"statistic": "max", "p_adjusted": "min"})
    if len(tests):
        sets = {factor: list(names) for factor, names in groups.groups.items()}
        tests["p_value"] = result.test_sets(sets, "max")["p_value"].clip(upper=tests["p_adjusted"])
    return tests
