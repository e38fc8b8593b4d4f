"""Error rates and power of `linear`.

Each scenario fixes a design and draws independent outcomes. With 100 outcomes, a tenth have an
effect, and otherwise none. Relative power is that of the simultaneous intervals, divided by that of
the symmetric max-t test with its true critical value, at shifts of both signs of 1.1 times that
critical value times the median standard error.
"""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
lazy from nilearn.mass_univariate import permuted_ols

import maxboot as mb
from studies.harness import SKIPPED, format_mean, is_installed, run_simulation, write_table
from studies.margins import draw_columns, filter_autoregressive, get_standard_deviation

N_RESAMPLES = 399
REPEATS, RERUN_REPEATS = 200, 600
MAX_ERROR_RATE = 0.065  # A scenario above it is pooled with a rerun.
ORACLE_OUTCOMES = 20_000


@dataclass
class Scenario:
    """The tested variable is column "x". ``draw_noise(draw)`` combines calls of ``draw(rows)``."""

    X: pd.DataFrame
    draw_noise: Callable
    options: dict = field(default_factory=dict)


def add_covariates(rng, x, count=3):
    covariates = rng.normal(size=(len(x), count)) + 0.3 * (x / x.std())[:, None]
    return pd.DataFrame(covariates).add_prefix("z").assign(x=x)


def make_rows(rng, n, predictor, is_unequal=True, covariate_count=3, **options):
    """The noise has twice the standard deviation in the smaller group, or grows with x."""
    if predictor == "lognormal":
        x = rng.lognormal(sigma=0.8, size=n)
    else:
        x = 1.0 * (np.arange(n) < {"1:1": n // 2, "1:3": n // 4}.get(predictor, predictor))
    scale = (1 + is_unequal * x)[:, None]
    return Scenario(add_covariates(rng, x, covariate_count), lambda draw: scale * draw(n), options)


def make_clusters(rng, count, treated, size_spread=0.0):
    """Treatment by cluster; the cluster effect has half of the variance, and more if treated."""
    sizes = np.ceil(5 * rng.lognormal(sigma=size_spread, size=count)).astype(int)
    clusters = np.repeat(np.arange(count), sizes)
    x = 1.0 * (clusters < treated)
    return Scenario(
        add_covariates(rng, x, 1),
        lambda draw: (1 + x[:, None]) * draw(count)[clusters] + draw(len(x)),
        {"clusters": clusters},
    )


def make_panel(rng, count, treated, is_event_study=False):
    """Two-way fixed effects over 6 periods, with AR(1) noise."""
    unit, time = np.divmod(np.arange(6 * count), 6)
    X = add_covariates(rng, 1.0 * (unit < treated) * (time >= 3), 1)
    if is_event_study:
        X["x"] = pd.Categorical(np.where(unit < treated, time - 2, 0), [0, -2, -1, 1, 2, 3])
    scale = 1 + (unit < treated)[:, None]

    def draw_noise(draw):
        series = filter_autoregressive(draw(6 * count).reshape(count, 6, -1), 0.6, axis=1)
        return scale * series.reshape(6 * count, -1)

    return Scenario(X, draw_noise, {"absorb": np.column_stack([unit, time]), "clusters": unit})


def make_two_way(rng, counts):
    first, second = np.indices(counts).reshape(2, -1)

    def draw_noise(draw):
        return draw(counts[0])[first] + draw(counts[1])[second] + draw(len(first))

    x = draw_noise(lambda n: rng.normal(size=n))
    return Scenario(
        add_covariates(rng, x, 1), draw_noise, {"clusters": np.column_stack([first, second])}
    )


def make_matched_sets(rng, count, size):
    """One treated row in each set, with three times the standard deviation."""
    sets, position = np.divmod(np.arange(count * size), size)
    x = 1.0 * (position == 0)
    scale = (1 + 2 * x)[:, None]
    return Scenario(add_covariates(rng, x, 1), lambda draw: scale * draw(len(x)), {"absorb": sets})


def make_levels(rng, sizes, compare):
    level = np.repeat(np.arange(len(sizes)), sizes)
    X = add_covariates(rng, 1.0 * level, 1).assign(x=pd.Categorical(level))
    scale = np.sqrt(max(sizes) / np.array(sizes))[level, None]
    return Scenario(X, lambda draw: scale * draw(len(level)), {"compare": compare})


def make_series(rng, n):
    x = filter_autoregressive(rng.normal(size=n), 0.7)
    return Scenario(
        add_covariates(rng, x, 1),
        lambda draw: filter_autoregressive(draw(n), 0.7),
        {"block_length": "auto"},
    )


def make_weighted(rng, n, keyword):
    """Skewed sampling weights, or the denominators of ratios that are all zero on average."""
    x, weight = 1.0 * (np.arange(n) < n // 4), np.ceil(rng.lognormal(1, 0.8, size=n))
    scale = (1 + x) * (weight if keyword == "denominator" else 1)
    return Scenario(
        pd.DataFrame({"x": x}), lambda draw: scale[:, None] * draw(n), {keyword: weight}
    )


def make_incomplete(rng, n):
    """The outcomes cycle through four patterns of missing rows."""
    complete, is_missing = make_rows(rng, n, "1:3"), rng.random((n, 4)) < 0.2

    def draw_noise(draw):
        noise = complete.draw_noise(draw)
        return np.where(is_missing[:, np.arange(noise.shape[1]) % 4], np.nan, noise)

    return Scenario(complete.X, draw_noise, {"nan_policy": "omit"})


ROW_DESIGNS = {
    f"{n} rows, {predictor}": partial(make_rows, n=n, predictor=predictor)
    for n, predictor in product([30, 100], ["1:1", "1:3", "lognormal"])
}
OTHER_DESIGNS = {
    "3 v 3 rows": partial(make_rows, n=6, predictor=3, covariate_count=0),
    "3 v 27 rows": partial(make_rows, n=30, predictor=3),
    "5 v 25 rows": partial(make_rows, n=30, predictor=5),
    "60 rows, 30 covariates": partial(make_rows, n=60, predictor="1:3", covariate_count=30),
    "60 rows, a fifth missing": partial(make_incomplete, n=60),
    "4 levels, F test": partial(make_levels, sizes=(30, 20, 12, 8), compare="any"),
    "4 levels, all pairs": partial(make_levels, sizes=(30, 20, 12, 8), compare="pairs"),
    "6 v 6 clusters": partial(make_clusters, count=12, treated=6),
    "10 v 20 unequal clusters": partial(make_clusters, count=30, treated=10, size_spread=1.0),
    "10 v 20 very unequal clusters": partial(make_clusters, count=30, treated=10, size_spread=1.5),
    "panel, 3 of 30 treated": partial(make_panel, count=30, treated=3),
    "panel, 5 of 30 treated": partial(make_panel, count=30, treated=5),
    "event study, 10 of 30 treated": partial(make_panel, count=30, treated=10, is_event_study=True),
    "two-way clusters, 10 x 15": partial(make_two_way, counts=(10, 15)),
    "20 matched sets of 4": partial(make_matched_sets, count=20, size=4),
    "8 matched sets of 4": partial(make_matched_sets, count=8, size=4),
    "200 rows in time order": partial(make_series, n=200),
    "100 rows, sampling weights": partial(make_weighted, n=100, keyword="sample_weight"),
    "100 rows, ratios": partial(make_weighted, n=100, keyword="denominator"),
}


@cache
def get_scenario(design):
    return (ROW_DESIGNS | OTHER_DESIGNS)[design](np.random.default_rng(zlib.crc32(design.encode())))


def draw_outcomes(rng, design, margin, p):
    def draw(n):
        return draw_columns(rng, margin, n, p) / get_standard_deviation(margin)

    return get_scenario(design).draw_noise(draw)


def run_linear(rng, design, Y, **options):
    scenario = get_scenario(design)
    options = {"n_resamples": N_RESAMPLES, "rng": rng, "workers": 1} | scenario.options | options
    with warnings.catch_warnings(action="ignore", category=mb.ValidityWarning):
        return mb.linear(Y, scenario.X, test="x", **options)


@cache
def get_oracle(design, margin, p):
    """Return the shift at which power is measured, and the true test's power there."""
    rng = np.random.default_rng(0)
    result = run_linear(
        rng, design, draw_outcomes(rng, design, margin, ORACLE_OUTCOMES), n_resamples=1
    )
    critical = np.quantile(np.abs(result.statistic), 0.95 ** (1 / p))
    shift, margins = 1.1 * critical * np.median(result.std_error), critical * result.std_error
    return shift, compute_power(result.estimate - margins, result.estimate + margins, shift)


def compute_power(low, high, shift):
    return (np.mean(low + shift > 0) + np.mean(high - shift < 0)) / 2


def simulate_linear(rng, design, margin, p, **options):
    scenario, Y = get_scenario(design), draw_outcomes(rng, design, margin, p)
    effects, has_one_slope = np.zeros(p), scenario.X["x"].dtype != "category"
    if has_one_slope:
        shift, oracle_power = get_oracle(design, margin, p)
        effects[: p // 100 * 10] = shift * rng.choice([-1, 1], p // 100 * 10)
        Y += np.outer(scenario.X["x"] * scenario.options.get("denominator", 1), effects)
    result = run_linear(rng, design, Y, **options)
    is_null = np.repeat(effects == 0, len(result.names) // p)
    discoveries = result.q_value <= 0.05
    outcome = {
        "FWER": (result.p_adjusted[is_null] <= 0.05).any(),
        "FDR": discoveries[is_null].sum() / max(discoveries.sum(), 1),
        "relative power": np.nan,
    }
    if has_one_slope:
        low, high = result.conf_int()
        outcome["relative power"] = (
            compute_power(low - effects, high - effects, shift) / oracle_power
        )
    return outcome


def simulate_nilearn(rng, design, margin, p):
    X, Y = get_scenario(design).X, draw_outcomes(rng, design, margin, p)
    output = permuted_ols(
        X[["x"]].to_numpy(),
        Y,
        X.drop(columns="x").to_numpy(),
        n_perm=99,
        random_state=int(rng.integers(2**31)),
        verbose=0,
    )
    return {"FWER": (output["logp_max_t"] >= -np.log10(0.05) - 1e-9).any()}


def tabulate_scenarios(scenarios, **options):
    """Return a row for each scenario, and one for their mean."""
    rows, runs = [], []
    for design, margin, p in scenarios:
        scenario = {"design": design, "margin": margin, "p": p, **options}
        outcomes = run_simulation(simulate_linear, REPEATS, **scenario)
        if outcomes[["FWER", "FDR"]].mean().max() > MAX_ERROR_RATE:
            rerun = run_simulation(simulate_linear, RERUN_REPEATS, run_index=1, **scenario)
            outcomes = pd.concat([outcomes, rerun])
        runs.append(outcomes)
        rows.append({"design": design, "noise": margin, "outcomes": str(p)})
    rows.append({"design": "all, without reruns"})
    return [
        row | {name: format_mean(values) for name, values in outcomes.items()}
        for row, outcomes in zip(
            rows, [*runs, pd.concat(run[:REPEATS] for run in runs)], strict=True
        )
    ]


def compare_schemes(design="100 rows, 1:3", margin="exponential", p=100):
    scenario = {"design": design, "margin": margin, "p": p}
    for bootstrap in ("wild", "permutation"):
        outcomes = run_simulation(simulate_linear, 100, bootstrap=bootstrap, **scenario)
        yield {"method": f'bootstrap="{bootstrap}"', "FWER": format_mean(outcomes["FWER"])}
    rate = SKIPPED
    if is_installed("nilearn"):
        rate = format_mean(run_simulation(simulate_nilearn, 100, **scenario)["FWER"])
    yield {"method": "nilearn permuted_ols", "FWER": rate}


def main():
    rows = product(ROW_DESIGNS, ["normal", "exponential"], [10, 100])
    write_table("linear-rows", tabulate_scenarios(rows))
    others = [
        (design, margin, p)
        for design in OTHER_DESIGNS
        for margin, p in [("normal", 1), ("exponential", 20)]
    ]
    write_table("linear-designs", tabulate_scenarios(others, n_resamples=199))
    write_table("linear-schemes", list(compare_schemes()))
