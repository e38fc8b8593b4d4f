import numpy as np
import pandas as pd
import pytest


def test_changepoints_suggests_and_accepts_model_and_period(run_command, compute_table):
    rows = np.arange(240)
    sales = (
        np.abs(rows - 150) / 5 + 8 * (rows % 12 == 11) + np.random.default_rng(0).normal(size=240)
    )
    sales[[20, 21, 90]] = np.nan
    months = pd.date_range("2000", periods=240, freq="MS")
    pd.DataFrame({"month": months, "sales": sales}).to_csv("sales.csv", index=False)
    line = "changepoints sales.csv --omit-missing --model trend"
    assert " ".join(run_command(line).out.split()).count("--period 12") == 1
    output = " ".join(run_command("changepoints sales.csv --omit-missing").out.split())
    assert output.count("--model trend") == 1
    table = compute_table(line, "--period", 12)
    assert table["location"].tolist() == pytest.approx([150], abs=3)
    assert table["slope_after"].tolist() == pytest.approx([0.2], abs=0.02)
