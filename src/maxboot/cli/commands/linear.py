"""``maxboot linear``."""

from functools import partial
from typing import Annotated, Any, Literal

from typer import Option

import maxboot as mb
from maxboot.cli.options import (
    BlockLength,
    Categorical,
    InferenceOptions,
    RunOptions,
    Samples,
    Source,
    Weights,
    parse_number_or_keyword,
    split_names,
)
from maxboot.cli.writers.report import Report
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
lazy from maxboot.cli.readers import Dataset, read_dataset
lazy from maxboot.linear_model.formulas import find_variables

ColumnsOption = partial(Option, metavar="COLUMNS")


def run_linear(
    source: Source,
    run: RunOptions,
    inference: InferenceOptions,
    samples: Samples = None,
    test: Annotated[list[str] | None, ColumnsOption(help="The terms to test.")] = None,
    controls: Annotated[list[str] | None, ColumnsOption(help="Covariates to adjust for.")] = None,
    formula: Annotated[
        str | None, Option(help='The whole design, such as "arm * sex + age".', metavar="TERMS")
    ] = None,
    compare: Annotated[
        Literal["baseline", "pairs", "any"],
        Option(help="A factor's levels: baseline, pairs, or any (an F test).", metavar="KIND"),
    ] = "baseline",
    baseline: Annotated[
        list[str] | None, Option(help="A factor's baseline; repeatable.", metavar="COLUMN=LEVEL")
    ] = None,
    contrast: Annotated[
        list[str] | None,
        Option(help="Weights of levels, such as high=1,low=-1; repeatable.", metavar="WEIGHTS"),
    ] = None,
    categorical: Categorical = None,
    absorb: Annotated[list[str] | None, ColumnsOption(help="Fixed effects.")] = None,
    clusters: Annotated[
        list[str] | None, ColumnsOption(help="One or two columns that label correlated rows.")
    ] = None,
    sample_weight: Annotated[str | None, Option(help="Row weights.", metavar="COLUMN")] = None,
    denominator: Annotated[
        list[str] | None, ColumnsOption(help="For ratios of sums: one, or one for each outcome.")
    ] = None,
    block_length: BlockLength = None,
    std_error: Annotated[
        Literal["HC1", "HC2", "HC3"] | None,
        Option(help="HC1, HC2 (the default) or HC3.", metavar="KIND"),
    ] = None,
    bootstrap: Annotated[
        Literal["auto", "pairs", "wild", "permutation"] | None,
        Option(help="auto (the default), pairs, wild or permutation.", metavar="SCHEME"),
    ] = None,
    weights: Weights = None,
) -> Report:
    """Test the terms of one linear model for every other numeric column."""
    if formula is None and not test:
        raise InputError("Name the terms to test with --test.", parameter="--test")
    if formula is not None and controls:
        message = "--formula and --controls can't be combined."
        raise InputError(message, hint="Add the covariates to the formula.")
    dataset = read_dataset(source, samples=samples, allow_streaming=True)
    baselines = dict(_parse_baseline(text, dataset) for text in baseline or ())
    if formula is None:
        terms = dataset.find_names(test, "--test")
        variables = [*terms, *dataset.find_names(controls, "--controls")]
    else:
        terms, variables = (
            split_names(test),
            dataset.find_names(find_variables(formula), "--formula"),
        )
    X = dataset.read_variables(variables, "--test", [*(categorical or ()), *baselines])
    if X is None:
        raise InputError("--formula must name at least one column.", parameter="--formula")
    by_row = {
        "absorb": dataset.read_variables(absorb, "--absorb", absorb),
        "clusters": dataset.read_variables(clusters, "--clusters", clusters),
        "sample_weight": dataset.read_numbers(sample_weight, "--sample-weight"),
        "denominator": dataset.read_variables(denominator, "--denominator"),
    }
    Y, X, *parts = dataset.select_complete_rows(
        dataset.read_measurements(), X, *by_row.values(), keep_missing=True
    )
    keywords = run.make_keywords(
        test={text: _parse_contrast(text) for text in contrast} if contrast else terms or None,
        compare=compare,
        formula=formula,
        baseline=baselines,
        block_length=parse_number_or_keyword(block_length),
        std_error=std_error,
        bootstrap=bootstrap,
        weights=weights,
        alternative=inference.alternative,
        nan_policy="omit" if source.omit_missing else None,
        **dict(zip(by_row, parts, strict=True)),
    )
    result = mb.linear(Y, X, **keywords)
    title = f"Effects of {format_list(dict.fromkeys(result.contrasts))}"
    report = Report.from_inference(result, title, [dataset], inference, result.outcomes.tolist())
    if levels := _get_baseline_levels(X, baselines):
        report.notes.append(f"Baseline levels: {format_list(levels, 10)}.")
    return report


def _parse_baseline(text: str, dataset: Dataset) -> tuple[str, str]:
    name, separator, level = text.partition("=")
    if not separator:
        message = f"--baseline must have the form COLUMN=LEVEL; got {text!r}."
        raise InputError(message, parameter="--baseline", value=text)
    return dataset.find_name(name, "--baseline"), level.strip()


def _parse_contrast(text: str) -> dict[str, float]:
    pairs = (item.rpartition("=") for item in text.split(","))
    try:
        return {name.strip(): float(weight) for name, _, weight in pairs}
    except ValueError:
        message = f"--contrast must have the form high=1,low=-1; got {text!r}."
        raise InputError(message, parameter="--contrast", value=text) from None


def _get_baseline_levels(X: Any, baselines: dict[str, str]) -> list[str]:
    factors = X.select_dtypes("category").items()
    return [
        f"{name}={baselines.get(name, column.cat.remove_unused_categories().cat.categories[0])}"
        for name, column in factors
    ]
