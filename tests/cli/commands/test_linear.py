import numpy as np
import pandas as pd
import pytest

import maxboot as mb


def test_run_linear_joins_a_sample_sheet(compute_table, study):
    study.set_index("id")[["b", "c", "d"]].T.to_csv("expression.tsv", sep="\t")
    study[["id", "arm", "a"]][::-1].to_csv("sheet.csv", index=False)
    table = compute_table(
        "linear expression.tsv --transpose --samples sheet.csv --test arm --controls a"
    )
    expected = mb.linear(study[["b", "c", "d"]], study[["arm", "a"]], test="arm", rng=0)
    pd.testing.assert_frame_equal(table, expected.to_frame())


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        (
            "--test arm --controls a --baseline arm=drug",
            {"test": "arm", "baseline": {"arm": "drug"}},
        ),
        ("--formula arm*a --test arm:a", {"formula": "arm * a", "test": "arm:a"}),
        ("--test arm,a --compare any", {"compare": "any"}),
        ("--test arm,a --contrast drug=2,control=-2", {"test": {"twice": {"arm": 2}}}),
    ],
)
def test_run_linear_matches_the_function(compute_table, study, options, keywords):
    table = compute_table(f"linear study.csv --only b,c {options}")
    expected = mb.linear(study[["b", "c"]], study[["arm", "a"]], **keywords, rng=0)
    np.testing.assert_allclose(table["estimate"], expected.estimate)
    np.testing.assert_allclose(table["p_adjusted"], expected.p_adjusted)


def test_run_linear_reads_row_labels_and_weights(compute_table, study):
    study = study.assign(site=np.arange(90) // 6, w=1.5 + np.sin(np.arange(90)), visits=study.e**2)
    study.loc[3, "b"] = np.nan
    study.to_csv("sites.csv", index=False)
    table = compute_table(
        "linear sites.csv --only b,c --test arm --absorb site --clusters site --sample-weight w "
        "--denominator visits --omit-missing"
    )
    keywords = {"absorb": study.site, "clusters": study.site, "sample_weight": study.w}
    expected = mb.linear(
        study[["b", "c"]], study.arm, denominator=study.visits, nan_policy="omit", **keywords
    )
    np.testing.assert_allclose(table["std_error"], expected.std_error)
    assert table["n_rows"].tolist() == [89, 90]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--test"),
        ("--test arms", "Did you mean 'arm'"),
        ("--formula arm+(", "can't be evaluated"),
        ("--formula arm --controls a", "can't be combined"),
        ("--test arm --baseline drug", "COLUMN=LEVEL"),
        ("--test arm --contrast drug", "high=1,low=-1"),
    ],
)
def test_run_linear_rejects_invalid_options(run_command, study, options, message):
    assert message in run_command(f"linear study.csv {options}", status=2).err
