"""`changepoints` with a trend, a season, changes in variance, outliers and smoothing."""

import numpy as np

from studies.changepoints_scenarios import (
    NOISES,
    add_outliers,
    detect_changes,
    draw_locations,
    draw_steps,
    score_changes,
    smooth_series,
)
from studies.harness import format_mean, run_simulation, write_table

MODEL_NOISES = ["Gaussian", "GARCH", "ARMA(0.5, 0.4), skewed", "MA(2), Laplace"]
MODEL_NOISES += ["river lengths, resampled", "AR(2), chi-squared, sd falling"]
SEASON = np.array([3, 1, 0, -1, -2, -1, 0, 0, -1, -2, -1, 4])
OPTIONS = {
    "trend": {"model": "trend"},
    "variance": {"model": "variance"},
    "period 12": {"period": 12},
    "trend, period 12": {"model": "trend", "period": 12},
}
ROWS = np.arange(300)
SIGNALS = {
    "none": 0 * ROWS,
    "one step of 1": 1.0 * (ROWS >= 120),
    "three rising steps of 2": 2.0 * (ROWS // 75),
    "trend rising by 1.5": ROWS / 200,
    "trend rising by 6": ROWS / 50,
    "sine of amplitude 1, period 12": np.sin(2 * np.pi * ROWS / 12),
    "sine of amplitude 3, period 50": 3 * np.sin(2 * np.pi * ROWS / 50),
    "trend and season": ROWS / 50 + np.resize(SEASON, 300),
}


def draw_series(rng, model, noise, n, count):
    """Return a series with ``count`` changes of the kind that ``model`` detects, and their rows."""
    options, truth = OPTIONS[model], draw_locations(rng, n, count)
    series = NOISES[noise](rng, n)
    parity = np.searchsorted(truth, np.arange(n), "right") % 2
    if model == "variance":
        return (series - series.mean()) * (1 + 2 * parity), truth
    series = series + (np.cumsum(0.04 - 0.1 * parity) if "model" in options else 2 * parity)
    return series + np.resize(SEASON, n) * ("period" in options), truth


def run_model_trial(rng, model, noise, n, count):
    series, truth = draw_series(rng, model, noise, n, count)
    changes = detect_changes(series, rng, **OPTIONS[model])
    return score_changes(changes, truth) if count else {"alarm": len(changes.locations) > 0}


def run_contaminated_trial(rng, noise, n, count, jump, smoothing_width):
    """Add outliers if ``smoothing_width`` is 1, and otherwise smooth evenly spaced steps."""
    if smoothing_width == 1:
        series, truth = draw_steps(rng, noise, n, count, jump)
        return score_changes(detect_changes(add_outliers(rng, series), rng), truth)
    truth = np.arange(1, count + 1) * n // (count + 1)
    levels = jump * (np.searchsorted(truth, np.arange(n), "right") % 2)
    series = smooth_series(levels + NOISES[noise](rng, n), smoothing_width)
    return score_changes(detect_changes(series, rng), truth)


def run_diagnostic_trial(rng, noise, signal):
    changes = detect_changes(SIGNALS[signal] + NOISES[noise](rng, 300), rng, with_diagnostics=True)
    return {name: name in changes.suggested_options for name in ("model", "period")}


def summarize_detection(outcomes):
    cells = {name: format_mean(outcomes[name]) for name in ("coverage", "detected", "right count")}
    return cells | {"width": f"{outcomes['width'].mean():.0f}"}


def report_models():
    rows = []
    for model in OPTIONS:
        for noise in MODEL_NOISES:
            if model == "variance" and "sd falling" in noise:
                continue
            row = {"model": model, "noise": noise}
            for n in 72, 400:
                scenario = {"model": model, "noise": noise, "n": n, "count": 0}
                alarms = run_simulation(run_model_trial, 200, **scenario)["alarm"]
                row[f"false alarms, n = {n}"] = format_mean(alarms)
            outcomes = run_simulation(run_model_trial, 60, model=model, noise=noise, n=400, count=2)
            rows.append(row | summarize_detection(outcomes))
    write_table("changepoints-models", rows)


def report_contamination():
    designs = [("Gaussian", 200, 1, 3, 1), ("Gaussian", 400, 1, 3, 1), ("Gaussian", 1000, 9, 3, 1)]
    designs += [("skewed (gamma 2)", 400, 1, 3, 1), ("AR(1) 0.5", 400, 1, 3.5, 1)]
    designs += [("Gaussian", 400, 9, 6, width) for width in (2, 3, 4, 5)] + [("t5", 400, 9, 6, 5)]
    rows = []
    for noise, n, count, jump, width in designs:
        scenario = {"noise": noise, "n": n, "count": count, "jump": jump, "smoothing_width": width}
        row = {
            "contamination": "1% outliers" if width == 1 else f"moving average of {width}",
            "noise": noise,
            "changes": f"{count} of {jump:g} in {n:,}",
        }
        rows.append(
            row | summarize_detection(run_simulation(run_contaminated_trial, 100, **scenario))
        )
    write_table("changepoints-contamination", rows)


def report_diagnostics():
    rows = []
    for signal in SIGNALS:
        row = {"signal": signal}
        for noise in "Gaussian", "AR(1) 0.5":
            rates = run_simulation(run_diagnostic_trial, 40, noise=noise, signal=signal).mean()
            row[noise] = f"{rates['model']:.2f} / {rates['period']:.2f}"
        rows.append(row)
    write_table("changepoints-diagnostics", rows)


def main():
    report_contamination()
    report_diagnostics()
    report_models()


if __name__ == "__main__":
    main()
