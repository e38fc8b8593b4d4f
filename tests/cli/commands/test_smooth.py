import pytest
from numpy.testing import assert_allclose

import maxboot as mb

COMMAND = "smooth study.csv --x a --y b --seed 0"


def test_run_smooth_fits_groups_with_controls(compute_table, study):
    table = compute_table(f"{COMMAND} --by arm --controls c,d --block-length 3")
    options = {"by": study.arm, "controls": study[["c", "d"]], "block_length": 3, "rng": 0}
    expected = mb.smooth(study.a, study.b, **options).to_frame()
    assert table["group"].tolist() == expected["group"].tolist()
    assert_allclose(table[["estimate", "low", "high"]], expected[["estimate", "low", "high"]])


def test_run_smooth_compares_groups(run_command, compute_table, study):
    line = f"{COMMAND} --by arm --compare drug,control"
    expected = mb.smooth(study.a, study.b, by=study.arm, rng=0).compare("drug", "control")
    assert_allclose(compute_table(line)["low"], expected.band()[0])
    assert "drug and control" in run_command(line, "--out", "report.html").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--compare drug,control", "requires --by"),
        ("--by arm --compare drug", "two groups"),
        ("--by arm --compare drug,contrl", "control"),
        ("--categorical c", "requires --controls"),
    ],
)
def test_run_smooth_rejects_invalid_options(run_command, study, options, message):
    assert message in run_command(f"{COMMAND} {options}", status=2).err
