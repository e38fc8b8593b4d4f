"""Coverage and width of `density`'s bands, regions, modes and ridges."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage, stats
from scipy.spatial import KDTree

import maxboot as mb
from studies.harness import format_mean, load_dataset, run_simulation, save_figure, write_table

# Fewer than the default, which changes the critical value's variance but not its level.
N_RESAMPLES = 199


class Mixture(NamedTuple):
    """Equally likely normal components with independent axes, so that the truth is exact."""

    centers: np.ndarray
    sd: np.ndarray | float = 0.0

    def draw_sample(self, rng, n):
        components = rng.integers(len(self.centers), size=n)
        sd = np.broadcast_to(self.sd, self.centers.shape)[components]
        return self.centers[components] + sd * rng.normal(size=sd.shape)

    def compute_density(self, ticks, bandwidth):
        """Return the density smoothed by a kernel, on the grid with these axes."""
        sd = np.broadcast_to(np.hypot(self.sd, bandwidth), self.centers.shape)
        factors = [
            stats.norm.pdf(axis[:, None], centers, widths)
            for axis, centers, widths in zip(ticks, self.centers.T, sd.T, strict=True)
        ]
        formula = ("am->a", "am,bm->ab", "am,bm,cm->abc")[len(ticks) - 1]
        return np.einsum(formula, *factors, optimize=True) / len(self.centers)

    def make_ticks(self, bandwidth):
        """Return grid axes with a step of at most half a bandwidth, without the far tails."""
        low, high = np.quantile(self.centers, [0.01, 0.99], axis=0)
        margin = 3 * np.hypot(np.max(self.sd), bandwidth)
        step = bandwidth / (6, 3, 2)[len(low) - 1]
        return list(map(np.arange, low - margin, high + margin, step, strict=True))


def discretize_distribution(distribution, sd=0.0):
    return Mixture(distribution.ppf((np.arange(1000) + 0.5) / 1000)[:, None], sd)


def load_population(name, *columns):
    return Mixture(load_dataset("datasets", name)[list(columns)].to_numpy(dtype=float))


def make_mixture(*coordinates, sd):
    return Mixture(np.column_stack(coordinates), sd)


ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
NORMAL_QUANTILES = stats.norm.ppf((np.arange(120) + 0.5) / 120)
POPULATIONS = {
    "t5": lambda: discretize_distribution(stats.t(5), 0.2),
    "gamma 4": lambda: discretize_distribution(stats.gamma(4), 0.3),
    "three bumps": lambda: make_mixture([-3, 0, 0, 2.5], sd=np.array([[0.7], [0.8], [0.8], [0.5]])),
    "lognormal": lambda: discretize_distribution(stats.lognorm(1), 0.02),
    "uniform": lambda: discretize_distribution(stats.uniform(), 0.002),
    "Cauchy": lambda: discretize_distribution(stats.cauchy(), 0.2),
    "claw": lambda: make_mixture(
        [0] * 5 + [-1, -0.5, 0, 0.5, 1], sd=np.repeat([[1], [0.1]], 5, axis=0)
    ),
    "faithful, waiting": lambda: load_population("faithful", "waiting"),
    "faithful, 2D": lambda: load_population("faithful", "eruptions", "waiting"),
    "quakes, 2D": lambda: load_population("quakes", "long", "lat"),
    "ring": lambda: make_mixture(np.cos(ANGLES), np.sin(ANGLES), sd=0.2),
    "banana": lambda: make_mixture(NORMAL_QUANTILES, NORMAL_QUANTILES**2 / 2, sd=0.4),
    "iris, 3D": lambda: load_population("iris", "Sepal.Length", "Sepal.Width", "Petal.Length"),
    "mtcars, fuel": lambda: load_population("mtcars", "mpg"),
    "river lengths": lambda: load_population("rivers", "dat"),
    "Laplace": lambda: discretize_distribution(stats.laplace(), 0.1),
    "Swiss provinces, 2D": lambda: load_population("swiss", "Fertility", "Catholic"),
}
HELD_OUT = [("mtcars, fuel", 100), ("river lengths", 400), ("Laplace", 3000)]


@cache
def get_population(name):
    return POPULATIONS[name]()


def is_set_covered(region, grid, inside):
    return (region.inner(grid) <= inside).all() and (inside <= region.outer(grid)).all()


def are_modes_covered(modes, grid, truth):
    peaks = grid[truth == ndimage.maximum_filter(truth, 3)]
    grid_step = grid[(1,) * truth.ndim] - grid[(0,) * truth.ndim]
    within = (modes.low[:, None] - grid_step <= peaks) & (peaks <= modes.high[:, None] + grid_step)
    return within.all(axis=2).any(axis=1).all()


def run_trial(rng, name, n, debias=False, regions=False, cluster_size=1, labeled=True):
    source = get_population(name)
    clusters = np.arange(n) // cluster_size
    points = source.draw_sample(rng, n // cluster_size)[clusters]
    labels = clusters if cluster_size > 1 and labeled else None
    fitted = mb.density(points, debias=debias, clusters=labels, n_resamples=N_RESAMPLES, rng=rng)
    ticks = source.make_ticks(fitted.bandwidth)
    grid = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    truth = source.compute_density(ticks, 0 if debias else fitted.bandwidth)
    low, high = fitted.band(grid.reshape(-1, len(ticks)))
    outcome = {
        "band": np.all((low <= truth.ravel()) & (truth.ravel() <= high)),
        "width": (high - low).max() / truth.max(),
    }
    if regions:
        descending = np.sort(truth, axis=None)[::-1]
        cell = np.prod([axis[1] - axis[0] for axis in ticks])
        height = np.interp(0.5, (descending.cumsum() - descending / 2) * cell, descending)
        flat, inside = grid.reshape(-1, len(ticks)), truth.ravel() >= height
        by_mass, modes = fitted.level_set(mass=0.5), fitted.modes()
        outcome |= {
            "by height": is_set_covered(fitted.level_set(height), flat, inside),
            "by mass": is_set_covered(by_mass, flat, inside),
            "undecided": truth.ravel()[by_mass.outer(flat) & ~by_mass.inner(flat)].sum() * cell,
            "mode boxes": are_modes_covered(modes, grid, truth),
            "modes": len(modes),
        }
    return outcome


def run_ridge_trial(rng, n):
    """With one bandwidth for both axes, the smoothed ring's ridge is a circle."""
    source, bandwidth = get_population("ring"), 0.15
    radii = np.linspace(0.5, 1.5, 501)
    ridge_radius = radii[source.compute_density([radii, np.zeros(1)], bandwidth).argmax()]
    ridges = mb.density(source.draw_sample(rng, n), bandwidth, n_resamples=99, rng=rng).ridges()
    distance = KDTree(ridges.points).query(ridge_radius * source.centers)[0].max() / bandwidth
    return {"holds": distance <= ridges.radius, "radius": ridges.radius, "distance": distance}


def run_scipy_trial(rng, name, n):
    """Compare with SciPy's percentile bootstrap of its own estimate, at 40 central points."""
    source = get_population(name)
    points = source.draw_sample(rng, n)[:, 0]
    bandwidth = stats.gaussian_kde(points).covariance.item() ** 0.5
    grid = np.linspace(*np.quantile(source.centers, [0.02, 0.98]), 40)
    kernels = stats.norm.pdf(grid[:, None], points, bandwidth)
    truth = source.compute_density([grid], bandwidth)
    replicates = stats.bootstrap(
        (kernels,), np.mean, axis=1, n_resamples=1999, method="percentile", batch=100, rng=rng
    ).bootstrap_distribution
    bands = {
        "maxboot": mb.density(points, bandwidth, rng=rng).band(grid),
        "SciPy, pointwise": np.quantile(replicates, [0.025, 0.975], axis=1),
        "SciPy, Bonferroni": np.quantile(replicates, [0.025 / 40, 1 - 0.025 / 40], axis=1),
    }
    outcome = {}
    for method, (low, high) in bands.items():
        outcome[method] = np.all((low <= truth) & (truth <= high))
        outcome[f"{method} width"] = np.mean(high - low) / truth.max()
    return outcome


def format_coverage(outcomes, column="band", width="width"):
    return f"{format_mean(outcomes[column])} ({outcomes[width].mean():.2f})"


def report_defaults(table, designs):
    rows = []
    for name, n, repeats in designs:
        outcomes = run_simulation(run_trial, repeats, quick_repeats=4, name=name, n=n, regions=True)
        rows.append(
            {
                "population": name,
                "n": n,
                "band (width)": format_coverage(outcomes),
                "set by height": format_mean(outcomes["by height"]),
                "set by mass (undecided)": format_coverage(outcomes, "by mass", "undecided"),
            }
        )
    write_table(table, rows)


def report_peers():
    rows = []
    for name, n in HELD_OUT[:2]:
        outcomes = run_simulation(run_scipy_trial, 300, quick_repeats=4, name=name, n=n)
        methods = [column for column in outcomes if not column.endswith("width")]
        rows.append(
            {"population": name} | {m: format_coverage(outcomes, m, f"{m} width") for m in methods}
        )
    write_table("density-peers", rows)


def report_ridges():
    rows = []
    for n in (500, 3000):
        outcomes = run_simulation(run_ridge_trial, 100, quick_repeats=2, n=n)
        rows.append({"n": n} | {column: format_mean(outcomes[column], 2) for column in outcomes})
    write_table("density-ridges", rows)


def report_limits():
    cases = [(name, {}) for name in ("uniform", "Cauchy", "claw")]
    cases += [
        ("gamma 4", {"cluster_size": 10}),
        ("gamma 4", {"cluster_size": 10, "labeled": False}),
    ]
    rows = []
    for name, options in cases:
        description = ", ".join(f"{key}={value}" for key, value in options.items())
        row = {"population": name, "options": description or "-"}
        for n, repeats in {20: 400, 200: 400, 2000: 400, 30_000: 200}.items():
            if "cluster_size" not in options or n in (200, 2000):
                outcomes = run_simulation(
                    run_trial, repeats, quick_repeats=3, name=name, n=n, **options
                )
                row[f"n = {n:,}"] = format_coverage(outcomes)
        rows.append(row)
    write_table("density-limits", rows)


def main():
    designs = [("t5", 150, 1000), ("lognormal", 500, 1000), ("three bumps", 1000, 1000)]
    designs += [("faithful, waiting", 272, 1000), ("faithful, 2D", 272, 500)]
    designs += [("quakes, 2D", 1000, 400), ("banana", 2000, 400), ("iris, 3D", 400, 200)]
    report_defaults("density-defaults", designs)
    held_out = [*HELD_OUT, ("Swiss provinces, 2D", 600)]
    report_defaults("density-held-out", [(name, n, 500) for name, n in held_out])
    report_peers()
    report_ridges()
    report_limits()
    epicenters = get_population("quakes, 2D").centers
    save_figure("density-quakes", mb.density(epicenters, rng=0).ridges().plot().figure)


if __name__ == "__main__":
    main()
