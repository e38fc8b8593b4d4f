"""False discovery rates, sets and plot kinds reach the terminal and the files."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path

import numba
import pandas as pd
import pytest

import maxboot as mb
from maxboot.cli import main
from maxboot.cli.writers.terminal import report_compilation

MEANS = "means study.csv --by arm"


def test_main_reports_false_discovery_rate(run_command, study):
    printed = run_command(MEANS, "--out=result.csv").out
    assert "false discovery rate" in printed
    assert "q_value" in printed
    assert list(pd.read_csv("result.csv"))[6:9] == ["low", "high", "q_value"]


@pytest.mark.parametrize("statistic", ["sum", "max"])
def test_from_inference_tests_sets(run_command, study, statistic):
    Path("s.gmt").write_text("null\t\ta\tc\tzz\r\n\r\nabsent\tx\tzz\r\nreal\tx\tb\td\tb\t\r\n")
    options = f"--sets s.gmt --set-statistic {statistic} --sets-out sets.csv --out result.json"
    printed = run_command(f"{MEANS} {options}").out
    arms = (study.loc[study["arm"] == arm, [*"abcdey"]] for arm in ("drug", "control"))
    expected = mb.means(*arms, rng=0).test_sets({"null": [*"ac"], "real": [*"bd"]}, statistic)
    table = pd.read_csv("sets.csv", index_col="name", keep_default_na=False, na_values="")
    pd.testing.assert_frame_equal(table.drop(index="absent"), expected)
    assert "1 of 2 sets is significant" in printed
    assert "no member among the analyzed columns: absent" in printed
    content = json.loads(Path("result.json").read_text())
    assert list(content)[-2:] == ["table", "sets"]
    assert [row["size"] for row in content["sets"]] == [2, 0, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("s,x,a,b", "Line 1 is not"),
        ("s\t\ta\ns\t\tb", "Line 2 is not"),
        ("s\t\tA", "such as 'a'"),
        ("s\ta\tb", "'a' in place of a description"),
    ],
)
def test_read_sets_rejects_invalid_file(run_command, study, content, cause):
    Path("s.gmt").write_text(content)
    assert cause in run_command(MEANS, "--sets=s.gmt", status=2).err


def test_from_inference_selects_plot_kind(run_command, study):
    images = set()
    for kind in "intervals", "volcano", "manhattan":
        run_command(MEANS, "--out=plot.png", "--plot", kind)
        images.add(Path("plot.png").read_bytes())
    assert len(images) == 3


def test_main_runs_with_redirected_output(study, tmp_path):
    with redirect_stdout(io.StringIO()) as output, pytest.raises(SystemExit) as exit_info:
        main(["means", str(tmp_path / "study.csv")])
    assert not exit_info.value.code
    assert "significant" in output.getvalue()


def test_report_compilation_prints_once(capsys):
    with report_compilation():
        for _ in range(2):
            numba.njit(lambda: 1)()
    assert capsys.readouterr().err.count("Compiling") == 1


def test_validate_output_paths_names_sets_out(run_command, study):
    Path("s.gmt").write_text("s\t\ta")
    error = run_command(MEANS, "--sets=s.gmt", "--sets-out=study.csv", status=2).err
    assert "--sets-out study.csv is an input file" in error
