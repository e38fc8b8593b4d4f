"""Coverage, size and power of `smooth` with ``by`` and ``controls``, and of `Curves.compare`."""

import numpy as np
from scipy import signal

import maxboot as mb
from studies.curve_scenarios import FUNCTIONS, NOISES, differentiate, evaluate_band
from studies.harness import format_mean, run_simulation, write_table

CASES = [
    {"sizes": (200, 200)},
    {"sizes": (60, 500), "scales": (2, 0.7), "noise": "skewed"},
    {"sizes": (400, 100), "scales": (0.5, 1.5), "functions": ("fast sine", "saturation")},
    {"sizes": (400, 150), "functions": ("two peaks", "sigmoid"), "derivative": 1},
    {"sizes": (100, 150, 200, 80), "noise": "unequal"},
    {"sizes": (150, 300), "n_controls": 5, "noise": "skewed"},
    {"sizes": (300, 300), "n_clusters": 20},
    {"sizes": (300, 300), "coefficient": 0.5, "n_controls": 1},
    {"sizes": (200, 200), "shift": 0.6},
]


def run_trial(
    rng,
    sizes,
    scales=(1, 1, 1, 1),
    functions=("sine",) * 4,
    noise="equal",
    derivative=0,
    n_controls=0,
    n_clusters=0,
    coefficient=0,
    shift=0,
):
    """``shift`` is added to the second half of the first curve, gradually. Clusters span groups."""
    truths = [FUNCTIONS[name] for name in functions]
    first = truths[0]
    truths[0] = lambda x: first(x) + shift * (1 + np.tanh(8 * (x - 0.5))) / 2
    points = [np.sort(rng.random(size)) for size in sizes]
    errors = [signal.lfilter([1], [1, -coefficient], NOISES[noise](rng, x)) for x in points]
    y = np.concatenate(
        [
            truth(x) + scale * error
            for truth, x, scale, error in zip(truths, points, scales, errors, strict=False)
        ]
    )
    x, by = np.concatenate(points), np.repeat(np.arange(len(sizes)), sizes)
    options = {}
    if n_controls:
        controls = rng.normal(size=(len(x), n_controls)) + (2 * by + 3 * x)[:, None]
        y += (controls - controls.mean(axis=0)).sum(axis=1)
        options["controls"] = controls
    if n_clusters:
        labels = options["clusters"] = rng.integers(n_clusters, size=len(x))
        levels, slopes = rng.exponential(size=(2, n_clusters)) - 1
        y += 0.5 * levels[labels] + 0.3 * slopes[labels] * x * by

    curves = mb.smooth(x, y, derivative, by=by, rng=rng, **options)
    targets = [differentiate(truth) if derivative else truth for truth in truths]
    are_covered = [
        evaluate_band(*curve.band(), targets[label](curve.grid))[0]
        for label, curve in curves.items()
    ]
    difference = curves.compare(0, 1)
    grid = difference.grid
    covered, width = evaluate_band(*difference.band(), targets[0](grid) - targets[1](grid))
    return {
        "all curves covered": all(are_covered),
        "difference covered": covered,
        "p <= 0.05": difference.p_value <= 0.05,
        "width": width,
    }


def main(repeats=140):
    rows = []
    for case in CASES:
        runs = run_simulation(run_trial, repeats, **case)
        description = "; ".join(f"{name} {value}" for name, value in case.items())
        outcomes = {name: format_mean(runs[name]) for name in runs.columns[:-1]}
        width = f"{runs.width.median():.2f}"
        rows.append({"case": description.replace("'", ""), **outcomes, "median width": width})
    write_table("smooth_groups", rows)
