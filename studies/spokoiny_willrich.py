"""The experiments of Spokoiny and Willrich's talk "Bootstrap tuning in model choice problem".

The talk gives neither its random coefficients nor its noise levels, so both are our own.
"""

import numpy as np
from matplotlib import pyplot

import maxboot as mb
from studies.harness import format_mean, run_simulation, save_figure, write_table

LARGEST = 34
SETTINGS = {"tail": 2, "bias": 1, "n_resamples": 1000}
SIZES = 50, 100, 200
LEVELS = {"low": 0.3, "medium": 1.0, "high": 3.0}
PILOTS = range(2, 47, 2)
FITS = "oracle", "known noise", "bootstrap"


def make_fourier_design(x, terms, derivative=0):
    order = np.arange(1, terms)
    rates = 2 * np.pi * ((order + 1) // 2)
    waves = np.cos(np.outer(x, rates) + (derivative - (order + 1) % 2) * np.pi / 2)
    return np.c_[np.full(len(x), float(derivative == 0)), np.sqrt(2) * rates**derivative * waves]


class Experiment:
    def __init__(self, rng, n=200, level="medium", function=0):
        decay = np.maximum(np.arange(1, 201) - 10, 1) ** 2
        self.coef = np.random.default_rng(function).normal(size=200) / decay
        self.x = np.arange(n) / n
        self.truth = make_fourier_design(self.x, 200) @ self.coef
        self.scales = LEVELS[level] * (0.25 + 1.5 * self.x)
        self.y = self.truth + self.scales * rng.normal(size=n)
        self.family = mb.families.projection(make_fourier_design(self.x, LARGEST))
        self.seed = int(rng.integers(2**32))

    def select_with_known_noise(self, **options):
        return mb.select(
            self.family, self.y, noise=self.scales, rng=self.seed, **SETTINGS, **options
        )

    def select_with_bootstrap(self, pilot=LARGEST, **options):
        """The talk's bootstrap: the pilot's residuals, with no correction for leverage."""
        design = make_fourier_design(self.x, pilot)
        fitted = design @ np.linalg.lstsq(design, self.y)[0]
        return mb.select(self.family, self.y, pilot=fitted, rng=self.seed, **SETTINGS, **options)

    def compute_choices(self, **options):
        """Every model's estimate, and the positions of the three fits."""
        known = self.select_with_known_noise(**options)
        indices = (
            known.oracle(self.truth).index,
            known.index,
            self.select_with_bootstrap(**options).index,
        )
        return known.estimates, dict(zip(FITS, indices, strict=True))

    def plot_fits(self, ax, derivative=0):
        options = {"loss": make_fourier_design(self.x, LARGEST, 1)} if derivative else {}
        estimates, indices = self.compute_choices(**options)
        if not derivative:
            ax.plot(self.x, self.y, ".", color="grey", markersize=3)
        ax.plot(
            self.x, make_fourier_design(self.x, 200, derivative) @ self.coef, "k", label="truth"
        )
        for (name, index), style in zip(indices.items(), ["-", "--", ":"], strict=True):
            ax.plot(self.x, estimates[index], style, label=f"{name} ({index + 1})")
        ax.legend(fontsize="small")


def run_size_trial(rng, n, level, derivative):
    data = Experiment(rng, n, level)
    options = {"loss": make_fourier_design(data.x, LARGEST, 1)} if derivative else {}
    estimates, indices = data.compute_choices(**options)
    indices["with leverage"] = mb.select(data.family, data.y, rng=rng, **SETTINGS, **options).index
    losses = ((estimates - make_fourier_design(data.x, 200, derivative) @ data.coef) ** 2).mean(
        axis=1
    )
    sizes = {name: index + 1 for name, index in indices.items()}
    return sizes | {f"{name} loss": losses[index] for name, index in indices.items()}


def run_pilot_trial(rng, n):
    data = Experiment(rng, n)
    exact, row = data.select_with_known_noise().critical_values, {}
    for pilot in PILOTS:
        chosen = data.select_with_bootstrap(pilot)
        ratios = (chosen.critical_values / exact) ** 2
        row[pilot] = chosen.value, np.nanmin(ratios), np.nanmean(ratios), np.nanmax(ratios)
    return row


def make_panels(count):
    return pyplot.subplots(1, count, figsize=(4.3 * count, 3.6), layout="constrained")


def plot_single_runs():
    rng = np.random.default_rng(0)
    figure, axes = make_panels(3)
    for function, (ax, level) in enumerate(zip(axes, LEVELS, strict=True)):
        Experiment(rng, level=level, function=function).plot_fits(ax)
        ax.set_title(f"{level} noise")
    save_figure("spokoiny_willrich_fits", figure)

    data, (figure, axes) = Experiment(rng), make_panels(3)
    data.plot_fits(axes[0], derivative=1)
    data.plot_fits(axes[1])
    axes[2].plot(data.x, data.scales)
    for ax, title in zip(
        axes, ["derivative", "function", "noise's standard deviation"], strict=True
    ):
        ax.set_title(title)
    save_figure("spokoiny_willrich_derivative", figure)

    figure, ax = make_panels(1)
    ratios = (
        data.select_with_bootstrap(20).critical_values
        / data.select_with_known_noise().critical_values
    ) ** 2
    image = ax.imshow(ratios.T, origin="lower", extent=(0.5, LARGEST + 0.5) * 2)
    figure.colorbar(image, label="squared ratio of critical values")
    ax.set(xlabel="smaller model", ylabel="larger model", title="pilot of 20, n = 200")
    save_figure("spokoiny_willrich_ratio_map", figure)


def report_pilots():
    figure, axes = make_panels(4)
    ratio_figure, ratio_axes = make_panels(3)
    rows = []
    for n, ax, ratio_ax in zip(SIZES, axes, ratio_axes, strict=False):
        Experiment(np.random.default_rng(n), n).plot_fits(ax)
        ax.set_title(f"n = {n}")
        runs = np.array(
            run_simulation(run_pilot_trial, 40, quick_repeats=2, n=n).to_numpy().tolist()
        )
        size, *ratios = runs.mean(axis=0).T
        axes[3].plot(PILOTS, size, "o-", label=f"n = {n}")
        ratio_ax.semilogy(PILOTS, np.transpose(ratios), label=["least", "mean", "greatest"])
        ratio_ax.axhline(1, color="black", linewidth=0.8)
        ratio_ax.set(title=f"n = {n}", xlabel="pilot's size", ylabel="squared ratio")
        ratio_ax.legend()
        shown = {pilot: PILOTS.index(pilot) for pilot in (6, 12, 20, 34, 46)}
        cells = {
            f"pilot {p}": f"{size[index]:.1f} ({ratios[1][index]:.2f})"
            for p, index in shown.items()
        }
        rows.append({"n": n} | cells)
    axes[3].set(xlabel="pilot's size", ylabel="mean chosen size")
    axes[3].legend()
    save_figure("spokoiny_willrich_pilot", figure)
    save_figure("spokoiny_willrich_ratios", ratio_figure)
    write_table("spokoiny_willrich_pilot", rows)


def report_sizes():
    cases = [(n, "medium", 0) for n in SIZES] + [
        (200, "low", 0),
        (200, "high", 0),
        (200, "medium", 1),
    ]
    figure, axes = pyplot.subplots(2, 3, figsize=(13, 7), layout="constrained")
    rows = []
    for (n, level, derivative), ax in zip(cases, axes.flat, strict=True):
        runs = run_simulation(run_size_trial, 100, n=n, level=level, derivative=derivative)
        title = f"n = {n}, {level} noise" + ", derivative" * derivative
        ax.hist(runs[list(FITS[1:])], bins=np.arange(0.5, LARGEST + 1), label=FITS[1:])
        ax.axvline(runs.oracle.median(), color="black", label="oracle")
        ax.set(title=title, xlabel="chosen size")
        ax.legend()
        cells = {
            name: f"{format_mean(runs[name], 1)} "
            f"({runs[f'{name} loss'].mean() / runs['oracle loss'].mean():.2f})"
            for name in [*FITS[1:], "with leverage"]
        }
        rows.append({"case": title, "oracle": f"{runs.oracle.median():.0f}"} | cells)
    save_figure("spokoiny_willrich_histograms", figure)
    write_table("spokoiny_willrich_sizes", rows)


def main():
    plot_single_runs()
    report_pilots()
    report_sizes()
