"""False alarms, coverage and detection of changes in the mean, beside ruptures."""

import numpy as np
lazy import ruptures

import maxboot as mb
from studies.changepoints_scenarios import (
    HARD,
    HELD_OUT,
    NOISES,
    ORDINARY,
    detect_changes,
    draw_steps,
    score_changes,
    score_locations,
)
from studies.harness import (
    SKIPPED,
    format_mean,
    is_installed,
    load_dataset,
    run_simulation,
    run_simulation_with_rerun,
    save_figure,
    write_table,
)

PENALTY_FACTORS = (1, 2, 3, 6, 16)
MAX_FALSE_ALARM_RATE = 0.065


def run_ruptures(series, factors):
    """Return ``{factor: locations}`` of KernelCPD with multiples of the BIC penalty."""
    if not is_installed("ruptures"):
        return {}
    table = series.reshape(len(series), -1).astype(float)
    table = table / (np.diff(table, axis=0).std(axis=0) / 2**0.5)
    search = ruptures.KernelCPD("linear").fit(table)
    bic = (table.shape[1] + 1) * np.log(len(table))
    return {factor: search.predict(pen=factor * bic)[:-1] for factor in factors}


def run_null_trial(rng, noise, n, with_peer=False):
    series = NOISES[noise](rng, n)
    locations = run_ruptures(series, PENALTY_FACTORS) if with_peer else {}
    locations["maxboot"] = detect_changes(series, rng).locations
    return {method: len(changes) > 0 for method, changes in locations.items()}


def run_step_trial(rng, noise, n, count, jump, factor):
    series, truth = draw_steps(rng, noise, n, count, jump)
    outcome = score_changes(detect_changes(series, rng), truth)
    for key, locations in run_ruptures(series, {1, factor}).items():
        outcome[f"{key} located"], outcome[f"{key} right count"] = score_locations(locations, truth)
    return outcome


def report_false_alarms(table, noises):
    """Write the table, and return for each noise the least penalty that holds ruptures to 5%."""
    rows, factors = [], {}
    for noise in noises:
        repeats = 40 if noise.startswith("50") else 200
        alarms = run_simulation(run_null_trial, repeats, noise=noise, n=600, with_peer=True)
        short = run_simulation(run_null_trial, repeats, noise=noise, n=80)
        valid = [f for f in PENALTY_FACTORS if f in alarms and alarms[f].mean() <= 0.05]
        factors[noise] = min(valid, default=PENALTY_FACTORS[-1])
        rows.append(
            {
                "noise": noise,
                "maxboot, n = 80": format_mean(short["maxboot"]),
                "maxboot, n = 600": format_mean(alarms["maxboot"]),
                "ruptures, BIC": format_mean(alarms[1]) if 1 in alarms else SKIPPED,
                "BIC multiple for 5%": factors[noise] if 1 in alarms else SKIPPED,
            }
        )
    write_table(f"{table}-false-alarms", rows)
    return factors


def format_detection(outcomes, prefix):
    if f"{prefix}located" not in outcomes:
        return SKIPPED
    located, right_count = outcomes[f"{prefix}located"], outcomes[f"{prefix}right count"]
    return f"{located.mean():.2f} / {right_count.mean():.2f}"


def report_detection(table, noises, further_designs=()):
    factors = report_false_alarms(table, noises)
    rows = []
    for noise, n, count, jump in [*((noise, 600, 4, 2.0) for noise in noises), *further_designs]:
        scenario = {"noise": noise, "n": n, "count": count, "jump": jump, "factor": factors[noise]}
        outcomes = run_simulation(run_step_trial, 20 if noise.startswith("50") else 100, **scenario)
        rows.append(
            {
                "noise": noise,
                "changes": f"{count} of {jump:g} in {n}",
                "coverage": format_mean(outcomes["coverage"]),
                "width": f"{outcomes['width'].mean():.0f}",
                "maxboot": format_detection(outcomes, ""),
                "ruptures, BIC": format_detection(outcomes, "1 "),
                "ruptures, tuned": format_detection(outcomes, f"{factors[noise]} "),
            }
        )
    write_table(f"{table}-detection", rows)


def misses_target(outcomes):
    return outcomes["maxboot"].mean() > MAX_FALSE_ALARM_RATE


def report_limits():
    rows = []
    for noise in HARD:
        row = {"noise": noise}
        for n, repeats in {30: 600, 70: 600, 150: 600, 1000: 200}.items():
            outcomes = run_simulation_with_rerun(
                run_null_trial, repeats, misses_target, noise=noise, n=n
            )
            row[f"n = {n:,}"] = format_mean(outcomes["maxboot"])
        outcomes = run_simulation(run_null_trial, 60, noise=noise, n=20_000)
        rows.append(row | {"n = 20,000": format_mean(outcomes["maxboot"])})
    write_table("changepoints-limits", rows)


def main():
    report_limits()
    designs = [(600, 4, 0.7), (600, 4, 1), (600, 24, 2), (100, 1, 1), (40, 1, 2), (40, 1, 3)]
    report_detection("changepoints", ORDINARY, [("Gaussian", *design) for design in designs])
    report_detection("changepoints-held-out", HELD_OUT)
    nile = mb.changepoints(load_dataset("datasets", "Nile").set_index("time")["value"], rng=0)
    save_figure("changepoints-nile", nile.plot().figure)


if __name__ == "__main__":
    main()
