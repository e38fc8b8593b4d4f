"""Each command gives its function's result, and each option reaches the function."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import maxboot as mb

PREDICTORS = list("abcde")
REGRESS = "regress study.csv --target y --drop arm"
COMMANDS = [
    "regress study.csv --target y",
    "means study.csv --by arm",
    "screen study.csv --target y",
    "covariances study.csv",
    "smooth study.csv --x a --y y",
    "density study.csv --only a,y",
    "changepoints study.csv",
    "features study.csv --target y",
    "demo",
]


def assert_tables_equal(written, expected):
    np.testing.assert_allclose(
        written.select_dtypes("number"), expected.select_dtypes("number"), rtol=1e-6
    )


def split_arms(study):
    return (study.loc[study["arm"] == arm, [*PREDICTORS, "y"]] for arm in ("drug", "control"))


@pytest.mark.parametrize("line", COMMANDS)
def test_main_writes_every_format(run_command, study, line):
    names = [f"result.{suffix}" for suffix in ("csv", "json", "parquet", "html", "png")]
    printed = run_command(line, "--n-resamples=399", *(f"--out={name}" for name in names)).out
    content = json.loads(Path("result.json").read_text())
    assert printed.startswith(content["finding"])
    assert content["command"].endswith("--seed 0")
    written = pd.read_csv("result.csv")
    assert written.columns[0] == "name"
    assert written.shape == pd.read_parquet("result.parquet").shape
    assert len(written) == len(content["table"])
    assert Path("result.png").read_bytes().startswith(b"\x89PNG")
    assert "To repeat this analysis" in Path("result.html").read_text(encoding="utf-8")
    assert {path.name for path in Path().iterdir()} == {"study.csv", *names}


def test_main_equals_library_functions(compute_table, study):
    X, y = study[PREDICTORS], study["y"]
    pairs = {
        REGRESS: mb.regress(X, y, rng=0),
        "screen study.csv --target Y --drop arm": mb.screen(X, y, rng=0),
        "features study.csv --target y --drop arm": mb.select_features(X, y, rng=0),
        "means study.csv --by arm": mb.means(*split_arms(study), rng=0),
        "means study.csv --only b,a": mb.means(study[["b", "a"]], rng=0),
        "covariances study.csv --by arm": mb.covariances(*split_arms(study), rng=0),
        "smooth study.csv --x a --y y": mb.smooth(study["a"], y, rng=0),
        "density study.csv --only y": mb.density(y, rng=0),
    }
    for line, result in pairs.items():
        assert_tables_equal(compute_table(line), result.to_frame())


OPTIONS = {
    REGRESS: "--seed 1|--n-resamples 99|--infer a,b|--bootstrap none|--penalty mcp"
    "|--alpha 0.5|--std-error classic|--weights mammen|--alternative less|--level 0.8"
    "|--clusters id --seed 1",
    f"{REGRESS} --alpha 0.5": "--controls c",
    "means study.csv --by arm": "--paired|--null 1|--groups control,drug|--bootstrap permutation"
    "|--block-length 3|--alternative greater",
    "means study.csv --bootstrap wild": "--weights gaussian",
    "screen study.csv --target y": "--bootstrap permutation"
    "|--design fixed|--kind correlation|--alternative less",
    "features study.csv --target y": "--fit lasso|--level 0.01",
    "covariances study.csv": "--kind correlation|--alternative less|--level 0.8",
    "smooth study.csv --x a --y y": "--derivative 1|--basis fourier|--adapt local|--x b"
    "|--level 0.8",
    "density study.csv --only a,b": "--bandwidth 1|--debias|--mass 0.5|--height 0.05|--ridges"
    "|--level 0.8",
}


@pytest.mark.parametrize("line", OPTIONS)
def test_main_passes_each_option(compute_table, study, line):
    default = compute_table(line)
    assert compute_table(line, "--workers=1").equals(default)
    for option in OPTIONS[line].split("|"):
        assert not compute_table(f"{line} {option}").equals(default), option


@pytest.mark.parametrize(
    "line",
    [line for line in COMMANDS if line.split()[0] not in ("changepoints", "demo", "features")],
)
def test_main_passes_clusters(compute_table, study, line):
    study.assign(id=[f"F{row // 2}" for row in range(90)]).to_csv("study.csv", index=False)
    assert not compute_table(line, "--clusters=id").equals(compute_table(line))


def test_regress_tests_factor_jointly(run_command, compute_table, study):
    study["site"] = ["north", "south", "west"] * 30
    study["y"] += 3 * (study["site"] == "west")
    study.to_csv("study.csv", index=False)
    result = compute_table(REGRESS, "--infer=site")
    assert list(result.index) == ["site=south", "site=west", "site"]
    assert result.loc["site", "p_adjusted"] == result.loc["site=west", "p_adjusted"] < 0.01
    assert "Joint test of all levels of site" in run_command(REGRESS).out


def test_means_of_two_files_equals_two_groups(compute_table, study):
    drug, control = split_arms(study)
    drug.to_csv("drug.csv", index=False)
    control.iloc[:, ::-1].rename(columns=str.upper).to_excel("control.xlsx", index=False)
    assert_tables_equal(
        compute_table("means drug.csv control.xlsx"), compute_table("means study.csv --by arm")
    )


def test_means_pairs_rows_by_identifier(compute_table, study):
    study["id"] = np.arange(90) // 2 + 100
    shuffled = study.loc[[*study.index[::2], *study.index[::-2]]]
    shuffled.to_csv("study.csv", index=False)
    drug, control = (arm.to_numpy() for arm in split_arms(study))
    expected = mb.means(drug, control, paired=True, rng=0).to_frame()
    assert_tables_equal(compute_table("means study.csv --by arm --paired"), expected)


def test_means_omit_cells_and_regress_omits_rows(compute_table, study):
    study.loc[3, "c"] = np.nan
    study.to_csv("study.csv", index=False)
    estimates = compute_table("means study.csv --omit-missing")["estimate"]
    np.testing.assert_allclose(estimates, study.mean(numeric_only=True))
    whole = study.dropna()
    expected = mb.regress(whole[PREDICTORS], whole["y"], rng=0).to_frame()
    assert_tables_equal(compute_table(REGRESS, "--omit-missing"), expected)


def test_changepoints_sorts_and_labels_by_time(compute_table):
    flow = np.repeat([0, 6], [40, 60]) + np.random.default_rng(0).normal(size=100)
    days = pd.date_range("2024-01-01", periods=100)
    pd.DataFrame({"flow": flow, "when": days}).iloc[::-1].to_csv("flow.csv", index=False)
    assert list(compute_table("changepoints flow.csv").index) == ["2024-02-10"]
    years = pd.DataFrame({"flow": flow, "AD": 1900 + np.arange(100)})
    years.to_csv("flow.csv", index=False)
    assert list(compute_table("changepoints flow.csv").index) == [1940]
    years.sample(frac=1, random_state=0).to_csv("flow.csv", index=False)
    assert list(compute_table("changepoints flow.csv --time ad").index) == [1940]


def test_demo_detects_true_effects(compute_table):
    result = compute_table("demo")
    assert set(result.index[result["p_adjusted"] <= 0.05]) == set(
        result.index[result["truth"] != 0]
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("regress absent.csv --target y", "absent.csv can't be read"),
        ("regress study.csv --target yy", "Did you mean 'y'"),
        ("regress study.csv --target id", "'S00' in line 2"),
        ("regress study.csv --target y --clusters y", "another role"),
        ("regress study.csv --target y --infer id", "an identifier"),
        ("regress study.csv --target y --alpha big", "alpha"),
        ("regress study.csv --target y --n-resamples 5", "--n-resamples"),
        ("regress study.csv --target y --level 95", "--level"),
        ("regress study.csv --target y --seed -1", "--seed"),
        ("regress study.csv --target y --only id", "no numeric column"),
        ("regress study.csv --target y --sheet 1", "workbooks"),
        ("means study.csv --by id", "--groups"),
        ("means study.csv --by arm --groups drug,contrl", "Did you mean 'control'"),
        ("means study.csv study.csv --by arm", "not both"),
        ("means study.csv --paired", "two samples"),
        ("means study.csv --null nan", "null"),
        ("smooth study.csv --x a --y y --derivative 7", "derivative"),
        ("smooth study.csv --x a --y y --date-format %Q", "must be a format"),
        ("means study.csv --by arm --groups drug", "two different groups"),
        ("density study.csv", "--only"),
        ("density study.csv --only a --mass 2", "mass"),
        ("changepoints study.csv --time arm", "not a number"),
    ],
)
def test_main_reports_invalid_input_and_preserves_output(run_command, study, line, cause):
    Path("old.csv").write_text("earlier results")
    assert cause in run_command(line, "--out=old.csv", status=2).err
    assert Path("old.csv").read_text() == "earlier results"
    assert {path.name for path in Path().iterdir()} == {"study.csv", "old.csv"}
