"""Coverage of `smooth` with few rows, heavy tails, uneven designs, dependence and jumps."""

import numpy as np
from scipy import signal, special, stats

import maxboot as mb
from studies.curve_scenarios import FUNCTIONS, NOISES, OTHER_NOISES, evaluate_band, make_data
from studies.harness import format_mean, run_simulation, write_table

GRID = np.linspace(0, 1, 300)
SINE = FUNCTIONS["sine"]


def evaluate_fit(x, y, compute_truth, rng, **options):
    curve = mb.smooth(x, y, rng=rng, **options)
    covered, width = evaluate_band(*curve.band(GRID), compute_truth(GRID))
    return {"covered": covered, "width": width, "noted": bool(curve.notes)}


def run_independent_trial(rng, function="sine", noise="skewed", design="random", n=200, **options):
    return evaluate_fit(*make_data(rng, function, noise, design, n), rng, **options)


def run_discrete_trial(rng, distribution, mean, n=500):
    x = np.linspace(0, 1, n)
    if distribution == "binary":

        def compute_truth(x):
            return special.expit(special.logit(mean) + SINE(x))

        return evaluate_fit(x, rng.random(n) < compute_truth(x), compute_truth, rng)
    return evaluate_fit(
        x, rng.poisson(mean * np.exp(SINE(x))), lambda x: mean * np.exp(SINE(x)), rng
    )


def run_clustered_trial(rng, layout, n_clusters, n=600):
    """Clusters of unequal size, each with its own skewed level and, if it spans x, its own wave."""
    labels = np.sort(np.r_[:n_clusters, (n_clusters * rng.random(n - n_clusters) ** 1.3)]).astype(
        int
    )
    x = {
        "spanning x": lambda: rng.random(n),
        "at one x": lambda: rng.random(n_clusters)[labels],
    }[layout]()
    x = (x - x.min()) / np.ptp(x)
    level, wave = rng.exponential(size=n_clusters) - 1, rng.normal(size=n_clusters)
    noise = 0.3 * (level[labels] + wave[labels] * np.cos(4 * x) + rng.normal(size=n))
    return evaluate_fit(x, SINE(x) + noise, SINE, rng, clusters=labels)


def run_jump_trial(rng, height, n, noise="equal", n_jumps=1):
    """A sine with jumps of ``height`` times 0.35, the standard deviation of the equal noise."""
    locations = (np.arange(n_jumps) + rng.uniform(0.3, 0.7, n_jumps)) / n_jumps

    def compute_truth(x):
        return SINE(x) + 0.35 * height * (np.searchsorted(locations, x) % 2)

    x = np.r_[0, 1, rng.random(n - 2)]
    return evaluate_fit(x, compute_truth(x) + NOISES[noise](rng, x), compute_truth, rng)


def run_serial_trial(rng, coefficient, variant="plain", n=1000, **options):
    x = np.linspace(0, 1, n)
    innovations = rng.normal(size=n + 200)
    if variant == "skewed, unequal":
        innovations = (rng.exponential(size=n + 200) - 1) * np.linspace(0.3, 1.5, n + 200)
    numerator = [0.3] * 4 if variant == "moving average" else [0.3]
    noise = signal.lfilter(numerator, [1, -coefficient], innovations)[200:]
    if variant == "plus white noise":
        noise += 0.6 * rng.normal(size=n)
    if variant == "x is not time":
        x = stats.rankdata(signal.lfilter([1], [1, -0.8], rng.normal(size=n)))
        x = (x - 1) / (n - 1)
    return evaluate_fit(x, SINE(x) + noise, SINE, rng, **options)


CASES = [
    *[(run_independent_trial, {"n": n}) for n in (20, 50, 100)],
    *[(run_independent_trial, {"noise": noise}) for noise in OTHER_NOISES],
    *[
        (run_independent_trial, {"design": design})
        for design in ("normal", "lognormal", "gap", "eight levels", "quake depths", "eruptions")
    ],
    *[
        (run_independent_trial, {"function": function})
        for function in ("line", "faint wave", "narrow peak", "kink", "jump")
    ],
    *[(run_independent_trial, {"basis": basis}) for basis in ("fourier", "polynomial", "kernel")],
    *[
        (run_independent_trial, {"weights": distribution})
        for distribution in ("rademacher", "mammen")
    ],
    *[(run_discrete_trial, {"distribution": "binary", "mean": mean}) for mean in (0.5, 0.1, 0.02)],
    (run_discrete_trial, {"distribution": "Poisson", "mean": 0.5}),
    *[
        (run_clustered_trial, {"layout": "spanning x", "n_clusters": count})
        for count in (10, 30, 100)
    ],
    *[
        (run_clustered_trial, {"layout": "at one x", "n_clusters": count})
        for count in (12, 30, 100)
    ],
    *[(run_serial_trial, {"coefficient": value}) for value in (0.2, 0.5, 0.9)],
    *[(run_serial_trial, {"coefficient": value, "n": 150}) for value in (0.2, 0.5)],
    (run_serial_trial, {"coefficient": 0.5, "variant": "skewed, unequal"}),
    (run_serial_trial, {"coefficient": 0, "variant": "moving average"}),
    (run_serial_trial, {"coefficient": 0.9, "variant": "plus white noise"}),
    (run_serial_trial, {"coefficient": 0.7, "variant": "x is not time"}),
    (run_serial_trial, {"coefficient": 0.5, "block_length": 20}),
    *[(run_jump_trial, {"height": height, "n": 300}) for height in (1, 2, 3, 10)],
    (run_jump_trial, {"height": 4, "n": 300, "noise": "skewed", "n_jumps": 3}),
]


def main(repeats=200):
    rows = []
    for trial, case in CASES:
        runs = run_simulation(trial, repeats, **case)
        rows.append(
            {
                "case": ", ".join(f"{name} {value}" for name, value in case.items()),
                "coverage": format_mean(runs.covered),
                "median width": f"{runs.width.median():.2f}",
                "has a note": f"{runs.noted.mean():.2f}",
            }
        )
    write_table("smooth_limits", rows)
