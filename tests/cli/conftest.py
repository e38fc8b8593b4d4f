from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from maxboot.cli import main


@dataclass
class CompletedCommand:
    status: int
    out: str
    err: str


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    """Run a command line in a temporary directory, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, *arguments, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main([*line.split(), *map(str, arguments)])
        completed = CompletedCommand(exit_info.value.code or 0, *capsys.readouterr())
        assert completed.status == status, completed.err
        return completed

    return run_command


@pytest.fixture
def compute_table(run_command):
    """Run a command line, and return the table that it writes."""

    def compute_table(line, *arguments):
        run_command(line, *arguments, "--out", "result.csv")
        return pd.read_csv("result.csv", index_col="name")

    return compute_table


@pytest.fixture
def study(tmp_path):
    """A trial saved as study.csv, in which ``y`` depends on ``a``, and ``b`` differs by arm."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(90, 5)).round(3), columns=list("abcde"))
    frame.insert(0, "id", [f"S{row:02}" for row in range(90)])
    frame.insert(1, "arm", ["drug", "control"] * 45)
    frame["b"] += 2 * (frame["arm"] == "drug")
    frame["y"] = (2 * frame["a"] + rng.normal(size=90)).round(3)
    frame.to_csv(tmp_path / "study.csv", index=False)
    return pd.read_csv(tmp_path / "study.csv")
