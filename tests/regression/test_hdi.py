"""Against stored results of R's hdi."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import maxboot as mb

pytestmark = pytest.mark.filterwarnings("ignore:Without refits")

ERRORS = {"": {"std_error": "classic", "dof": "scale"}, "_robust": {"dof": None}}


@pytest.fixture(scope="module")
def hdi(reference):
    directory = reference / "hdi" / "toeplitz_small"
    scalars = json.loads((directory / "scalars.json").read_text())
    X, y = (pd.read_csv(directory / name) for name in ("x.csv", "y.csv"))
    spread = np.sqrt(1 - 1 / len(X))  # The stored columns have unit sd with divisor n - 1.
    design = mb.Design(X, alpha=scalars["alpha_nodewise"] / spread**2)
    return SimpleNamespace(
        read=lambda name: pd.read_csv(directory / name),
        regress=lambda **options: mb.regress(
            design, y, alpha=scalars["alpha_init"] / spread, **options
        ),
    )


@pytest.mark.parametrize("suffix", ERRORS)
def test_regress_normal_limit_matches_hdi(hdi, suffix):
    result, stored = hdi.regress(bootstrap=None, **ERRORS[suffix]), hdi.read("results.csv")
    low, high = result.conf_int(simultaneous=False)
    for ours, name in [
        (result.initial_coef, "betainit"),
        (result.estimate, "bhat"),
        (result.std_error, "se" + suffix),
        (result.p_value, "pval" + suffix),
        (result.p_adjusted, "pval_holm" + suffix),
        (low, "ci_lower" + suffix),
        (high, "ci_upper" + suffix),
    ]:
        assert np.abs(ours - stored[name]).max() < 1e-4, name


@pytest.mark.parametrize(
    ("bootstrap", "draws", "column", "suffix"),
    [
        ("residual", "boot_resid_indices.csv.gz", "resid_max_t", ""),
        ("wild", "boot_wild_multipliers.csv.gz", "wild_max_t", "_robust"),
    ],
)
def test_regress_maxima_match_hdi(hdi, bootstrap, draws, column, suffix):
    result = hdi.regress(bootstrap=bootstrap, weights=hdi.read(draws), **ERRORS[suffix])
    assert np.abs(result.max_statistics - hdi.read("boot_max_t.csv")[column]).max() < 1e-4
