"""The result of `select`."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.tables import as_vector
from maxboot.core.inference.result import Result
from maxboot.selection.comparisons import Comparisons
from maxboot.selection.diagnostics import Diagnostics, compute_diagnostics
from maxboot.selection.family import Family
from maxboot.selection.losses import Loss
from maxboot.selection.noise import Noise
from maxboot.selection.oracle import Oracle, find_oracle
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Ints, Mask
lazy from maxboot.plots.comparisons import plot_comparisons


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Selection(Result):
    """The smallest model that no larger model rejects.

    Attributes
    ----------
    index : int
        The chosen model's index in the family.
    estimate : ndarray
        Its estimate of the loss's target: fitted values, coefficients, or W times those.
    coef : ndarray of shape (n_coefficients,)
        Its coefficients.
    accepted : ndarray of shape (n_models,)
        Whether no larger model rejects each model.
    statistics, critical_values : ndarray of shape (n_models, n_models)
        Entry ``[k, m]`` compares model k with the larger model m; other entries are NaN.
    variances : ndarray of shape (n_models,)
        The total variance of each model's estimate.
    pilot : int or None
        The model whose residuals were resampled, if any.
    """

    index: int
    estimate: Floats
    coef: Floats
    accepted: Mask
    statistics: Floats
    critical_values: Floats
    variances: Floats
    pilot: int | None
    family: Family
    _loss: Loss = field(repr=False)
    _scores: Floats = field(repr=False)
    _comparisons: Comparisons = field(repr=False)
    _is_overridden: bool = field(default=False, repr=False)

    @property
    def value(self) -> float | Floats:
        """The chosen size, penalty or bandwidth."""
        value = self.family.values[self.index]
        chosen: float | Floats = value.copy() if value.ndim else value.item()
        return chosen

    @property
    def estimates(self) -> Floats:
        """Every model's estimate, one row for each."""
        coefficients = self.family.maps.apply(self._scores[:, None])[:, :, 0]
        return self._loss.compute_target(coefficients.T).T

    @property
    def noise(self) -> Noise:
        """The noise distribution that the critical values were simulated from."""
        return self._comparisons.noise

    @property
    def rejected_by(self) -> Ints:
        """For each model, the larger one that rejects it most strongly; -1 if it is accepted."""
        return np.where(self.accepted, -1, self._strongest_alternatives)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The regularity of the design and of the pilot."""
        scales = self.noise.scales
        variances = scales**2 if self.noise.is_known else np.ones(len(scales))
        return compute_diagnostics(self.family, self.pilot, variances)

    def oracle(self, truth: Data) -> Oracle:
        """Return the oracle model, its zone of insensitivity and its bound.

        Parameters
        ----------
        truth : array_like of shape (n_rows,)
            The true mean of y.

        Returns
        -------
        Oracle
        """
        mean, features, scales = as_vector(truth, "truth"), self.family.features, self.noise.scales
        check_same_rows(y=scales, truth=mean)
        if not self.family.is_ordered:
            raise InputError("The oracle bound requires an ordered family.", parameter="family")
        scores, pilot_bias = features.T @ mean, np.array([np.nan])
        if self.pilot is not None:
            unit = scales if self.noise.is_known else np.sqrt(np.mean(scales**2))
            pilot_bias = (mean - features @ (self.family.hat(self.pilot) @ scores)) / unit
        critical_values = self.critical_values[tuple(self._comparisons.pairs.T)]
        return find_oracle(self._comparisons, critical_values, scores, pilot_bias)

    @property
    def finding(self) -> str:
        if self._is_overridden:
            return (
                f"Chose {self.family.labels[self.index]}: the smallest accepted model's estimate "
                "is outside the confidence band."
            )
        return (
            f"Of {format_count(len(self.family), self.family.kind)}, the one with "
            f"{self.family.labels[self.index]} is the smallest whose estimate of "
            f"{self._loss.name} no larger one rejects."
        )

    def explain(self) -> str:
        """Return one line for each smaller model, naming the larger model that rejects it."""
        labels, rejected_by, lines = self.family.labels, self.rejected_by, []
        for model in np.flatnonzero(self._is_skipped).tolist():
            larger = rejected_by[model]
            lines.append(
                f"Rejected {labels[model]}: it is {self.statistics[model, larger]:.3g} from "
                f"{labels[larger]}, where noise and tolerable bias explain "
                f"{self.critical_values[model, larger]:.3g}."
            )
        conclusion = f"Chose {labels[self.index]}: no larger model rejects it."
        return "\n".join([*lines, self.finding if self._is_overridden else conclusion])

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each model, with the comparison that is least favorable to it."""
        models, alternatives = np.arange(len(self.family)), self._strongest_alternatives
        labels = self.family.labels
        columns = {
            "variance": self.variances,
            "accepted": self.accepted,
            "chosen": models == self.index,
            "rejected_by": [labels[larger] if larger >= 0 else "" for larger in self.rejected_by],
            "statistic": self.statistics[models, alternatives],
            "critical_value": self.critical_values[models, alternatives],
        }
        return pd.DataFrame(columns, index=pd.Index(labels, name="name"))

    def highlights(self) -> pd.DataFrame:
        skipped = np.flatnonzero(self._is_skipped)
        nearest = skipped[np.argsort(self.variances[skipped])][-5:]
        return self.to_frame().iloc[[*nearest, self.index]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot every comparison, as a multiple of its critical value."""
        return plot_comparisons(
            self.statistics / self.critical_values,
            self.family.labels,
            chosen=self.index,
            rejected_by=self.rejected_by,
            ax=ax,
        )

    @property
    def _strongest_alternatives(self) -> Ints:
        ratios = np.nan_to_num(self.statistics / self.critical_values, nan=-1.0)
        return np.asarray(ratios.argmax(axis=1))

    @property
    def _is_skipped(self) -> Mask:
        if self.family.is_ordered:
            return ~self.accepted & (np.arange(len(self.family)) < self.index)
        return np.asarray(~self.accepted & (self.variances <= self.variances[self.index]))
