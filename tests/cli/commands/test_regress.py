import numpy as np
import pytest

import maxboot as mb
from studies.harness import load_dataset

OPTIONS = "--seed 0 --n-resamples 99"


@pytest.mark.parametrize("effects", ["--categorical sid,year", "--absorb sid,year"])
def test_run_regress_matches_fixed_effects_on_castle(compute_table, effects):
    panel = load_dataset("causaldata", "castle").query("2005 <= year <= 2008")
    panel[["sid", "year", "post", "l_homicide"]].to_csv("castle.csv", index=False)
    table = compute_table(
        f"regress castle.csv --target l_homicide {effects} --clusters sid {OPTIONS}"
    )
    assert table.loc["post", "estimate"] == pytest.approx(0.0262, abs=1e-4)


def test_run_regress_passes_weights_and_blocks(compute_table, study):
    study = study[["a", "b", "y"]].assign(w=study["c"] ** 2 + 0.5)
    study.to_csv("series.csv", index=False)
    table = compute_table(
        f"regress series.csv --target y --sample-weight w --block-length 5 {OPTIONS}"
    )
    expected = mb.regress(study[["a", "b"]], study["y"], sample_weight=study["w"], block_length=5)
    np.testing.assert_allclose(table["std_error"], expected.std_error)


def test_run_regress_names_exponentiated_estimates_as_ratios(run_command, study):
    study[["a", "b"]].assign(case=1 * (study["y"] > 0)).to_csv("trial.csv", index=False)
    line = f"regress trial.csv --target case --family binomial --exponentiate {OPTIONS}"
    text = " ".join(run_command(line).out.split())
    assert "of 2 odds ratios" in text
    assert "--std-error" not in text


def test_run_regress_writes_hazard_ratios(compute_table, study):
    study = study[["a", "b", "arm"]].assign(time=np.exp(-study["y"] / 2), died=1 * (study["c"] < 1))
    study.to_csv("trial.csv", index=False)
    line = "regress trial.csv --target time --family cox --event died --strata arm --exponentiate"
    table = compute_table(f"{line} {OPTIONS}")
    expected = mb.regress(
        study[["a", "b"]], study["time"], family="cox", event=study["died"], strata=study["arm"]
    )
    np.testing.assert_allclose(table["estimate"], np.exp(expected.estimate))
