"""Functions, designs and noise for the studies of `smooth`. None was used to set its defaults."""

from functools import cache

import numpy as np
from scipy import linalg
from scipy.interpolate import BSpline

from studies.harness import load_dataset


def compute_peak(x, center, width):
    return np.exp(-(((x - center) / width) ** 2))


FUNCTIONS = {
    "sine": lambda x: np.sin(3 * np.pi * x + 0.5),
    "fast sine": lambda x: np.cos(7 * np.pi * x + 1),
    "two peaks": lambda x: 1.5 * compute_peak(x, 0.3, 0.1) + compute_peak(x, 0.7, 0.07),
    "damped wave": lambda x: 2 * np.exp(-3 * x) * np.sin(5 * np.pi * x),
    "sinc": lambda x: 2 * np.sinc(8 * (x - 0.45)),
    "quartic": lambda x: 40 * x * (x - 0.35) * (x - 0.7) * (x - 1),
    "sigmoid": lambda x: np.tanh(7 * (x - 0.4)),
    "saturation": lambda x: 2.5 * x / (0.25 + x),
}
OTHER_FUNCTIONS = {
    "line": lambda x: 1 - 1.5 * x,
    "faint wave": lambda x: 0.12 * np.sin(5 * np.pi * x),
    "narrow peak": lambda x: 1.5 * compute_peak(x, 0.55, 0.015),
    "kink": lambda x: 3 * np.abs(x - 0.4),
    "jump": lambda x: 1.0 * (x > 0.4),
    "Doppler": lambda x: 3.5 * np.sqrt(x * (1 - x)) * np.sin(2.2 * np.pi / (x + 0.1)),
    "mirrored Doppler": lambda x: 2 * np.sqrt(x * (1 - x)) * np.sin(2 * np.pi / (1.2 - x)),
    "spike on a wave": lambda x: np.cos(3 * x) + 2.5 * compute_peak(x, 0.35, 0.012),
    "two spikes": lambda x: 3 * compute_peak(x, 0.25, 0.01) - 2 * compute_peak(x, 0.7, 0.025),
}
NOISES = {
    "equal": lambda rng, x: 0.35 * rng.normal(size=len(x)),
    "unequal": lambda rng, x: (0.6 - 0.5 * x) * rng.normal(size=len(x)),
    "skewed": lambda rng, x: (0.15 + 0.4 * np.sin(np.pi * x)) * (rng.exponential(size=len(x)) - 1),
}
OTHER_NOISES = {
    "t3": lambda rng, x: 0.2 * rng.standard_t(3, len(x)),
    "t2": lambda rng, x: 0.2 * rng.standard_t(2, len(x)),
    "lognormal": lambda rng, x: 0.16 * (rng.lognormal(size=len(x)) - np.exp(0.5)),
    "tenfold step": lambda rng, x: np.where(x < 0.3, 0.06, 0.6) * rng.normal(size=len(x)),
    "short burst": lambda rng, x: (0.2 + 0.6 * (abs(x - 0.6) < 0.04)) * rng.normal(size=len(x)),
}


def load_covariate(package, table, column):
    return load_dataset(package, table)[column].to_numpy(float)


DESIGNS = {
    "regular": lambda rng, n: np.linspace(0, 1, n),
    "random": lambda rng, n: rng.random(n),
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "gap": lambda rng, n: rng.random(n) + 1.5 * (rng.random(n) < 0.5),
    "eight levels": lambda rng, n: np.arange(n) % 8.0,
    "quake depths": lambda rng, n: rng.choice(
        load_covariate("datasets", "quakes", "depth"), n, False
    ),
    "eruptions": lambda rng, n: rng.choice(
        load_covariate("datasets", "faithful", "eruptions"), n, False
    ),
}


def make_data(rng, function, noise, design, n):
    """x, which spans the unit interval, y, and the true function."""
    x = DESIGNS[design](rng, n)
    x = (x - x.min()) / np.ptp(x)
    truth = (FUNCTIONS | OTHER_FUNCTIONS)[function]
    return x, truth(x) + (NOISES | OTHER_NOISES)[noise](rng, x), truth


def differentiate(function):
    return lambda x: (function(x + 1e-6) - function(x - 1e-6)) / 2e-6


def evaluate_band(low, high, truth):
    """Whether the band covers the truth at every point, and its mean width."""
    return bool(((low <= truth) & (truth <= high)).all()), float(np.mean(high - low))


@cache
def make_spline_basis(size):
    """Cubic splines with even knots, and the penalty of `smooth`, implemented independently."""
    splines = BSpline(np.pad(np.linspace(0, 1, size - 2), 3, mode="edge"), np.eye(size), 3)
    points = (np.arange(50 * (size - 3)) + 0.5) / (50 * (size - 3))
    third, second = splines(points, 3), splines(points, 2)
    return splines, (third.T @ third + 400 * second.T @ second) / len(points)


class FixedSplines:
    """Penalised splines at fixed weights, from a line to nearly no penalty: the baseline."""

    WEIGHTS = np.geomspace(1, 1e-14, 85)

    def __init__(self, x, y, size=50):
        self.splines, penalty = make_spline_basis(size)
        design = self.splines(x)
        gram, balance = design.T @ design, 1e-7 * len(x)
        information, basis = linalg.eigh(gram, gram + balance * penalty)
        roughness = np.r_[1 - information[:-2], 0, 0] / balance
        weights = len(x) * self.WEIGHTS
        precisions = information + weights[:, None] * roughness
        scores = basis.T @ (design.T @ y)
        self.coefs = basis @ (scores / precisions).T

        dof = (information / precisions).sum(axis=1)
        squares = ((y[:, None] - design @ self.coefs) ** 2).sum(axis=0)
        self.gcv = np.argmin(squares / (len(y) - dof) ** 2)
        penalized = y @ y - (scores**2 / precisions).sum(axis=1)
        determinants = np.log(precisions).sum(axis=1) - (size - 2) * np.log(weights)
        self.reml = np.argmin((len(y) - 2) * np.log(penalized) + determinants)

    def compute_losses(self, x, truth, derivative=0):
        return ((self.splines(x, derivative) @ self.coefs - truth[:, None]) ** 2).mean(axis=0)


def format_loss_ratio(losses, baseline):
    """A ratio of mean losses on the same data sets, with its standard error, as text."""
    losses, baseline = np.asarray(losses), np.asarray(baseline)
    ratio = losses.mean() / baseline.mean()
    error = np.std(losses - ratio * baseline, ddof=1) / baseline.mean() / np.sqrt(len(losses))
    return f"{ratio:.2f} ± {error:.2f}"


def get_best_fixed_losses(losses):
    """From a row of losses for each data set, those of the model that is best on average."""
    losses = np.vstack(list(losses))
    return losses[:, losses.mean(axis=0).argmin()]
