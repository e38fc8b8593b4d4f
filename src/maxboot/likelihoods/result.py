"""Assembly of coefficient tests into an `Inference`."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
lazy import pandas as pd

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.inference import Inference
from maxboot.core.resampling.replicates import FunctionReplicates
from maxboot.core.resampling.weights import Weights
from maxboot.likelihoods.coefficients import KNOTS, CoefficientTests
from maxboot.likelihoods.pivot import ProfilePivot
from maxboot.utils.errors import InputError
from maxboot.utils.memory import require_memory
from maxboot.utils.types import Floats, Ints, Names

MIN_SCALE = 1e-290
"""A coefficient of a column with a smaller standard deviation can overflow."""


class LikelihoodExclusion(StrEnum):
    NO_INFORMATION = "the likelihood does not depend on it, given the controls and strata"
    CONTROL = "it is a control"
    TOO_FEW_EVENTS = "the rows where it is observed have too few events to fit the model"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RatioInference(Inference):
    """An `Inference` for logarithms of odds, rate or hazard ratios.

    Attributes
    ----------
    ratio_name : str
        "odds ratio", "rate ratio" or "hazard ratio".
    """

    ratio_name: str

    def to_frame(self, level: float = 0.95, *, exponentiate: bool = False) -> pd.DataFrame:
        """Return one row for each column, with its simultaneous interval at ``level``.

        With ``exponentiate``, the columns ``estimate``, ``low`` and ``high`` are ratios.
        ``std_error`` stays that of the logarithm.
        """
        frame = super().to_frame(level)
        if exponentiate:
            with np.errstate(over="ignore"):
                frame[["estimate", "low", "high"]] = np.exp(frame[["estimate", "low", "high"]])
        return frame


class CoefficientTable:
    """Collects the tests of chunks of columns, in the input's order and units."""

    def __init__(self, names: Names, weights: Weights) -> None:
        if weights.supplied is None and weights.distribution != "gaussian":
            raise InputError(
                f'weights must be "gaussian" or an array for this family; got '
                f"{weights.distribution!r}.",
                parameter="weights",
                value=weights.distribution,
                hint="Its statistics are normal deviates, which bounded multipliers don't imitate.",
            )
        self.names, self.weights = names, weights
        count = len(names)
        hint = "Analyze the columns in k parts, each at level 1 - alpha / k."
        require_memory(4 * count * weights.n_units, "The influences of the columns", hint)
        self.estimate, self.std_error, self.statistic, self.dof = np.full((4, count), np.nan)
        self.knots, self.roots = np.full((2, count, len(KNOTS) + 2), np.nan)
        self.influences = np.zeros((count, weights.n_units), np.float32)

    def add_tests(
        self, indices: Ints, tests: CoefficientTests, scale: Floats, units: Ints | None = None
    ) -> None:
        """Store the ``tests`` of columns divided by ``scale`` and observed in ``units``."""
        if (scale < MIN_SCALE).any():
            message = f"X has a column with a standard deviation below {MIN_SCALE:g}."
            raise InputError(message, parameter="X", hint="Rescale it.")
        self.estimate[indices] = tests.estimate / scale
        self.std_error[indices] = tests.std_error / scale
        self.knots[indices] = tests.knots / scale[:, None]
        self.statistic[indices], self.roots[indices] = tests.statistic, tests.roots
        self.dof[indices] = tests.dof
        self.influences[indices if units is None else np.ix_(indices, units)] = tests.influences

    def make_estimates(
        self,
        excluded: dict[int, Exclusion],
        max_attenuation: Floats | None = None,
        max_inflation: float = 1.0,
    ) -> Estimates:
        """Return the estimates. A column without a test is excluded as uninformative."""
        untested = np.flatnonzero(~np.isfinite(self.statistic)).tolist()
        excluded = dict.fromkeys(untested, Exclusion(LikelihoodExclusion.NO_INFORMATION)) | excluded
        factors = np.ones(len(self.names)) if max_attenuation is None else max_attenuation
        pivot = ProfilePivot(
            self.statistic, self.knots, self.roots, self.dof, factors, max_inflation
        )
        return Estimates(self.names, self.estimate, self.std_error, excluded=excluded, pivot=pivot)

    def make_replicates(self) -> FunctionReplicates:
        clusters = self.weights.clusters
        rows = slice(None) if clusters is None else np.unique(clusters, return_index=True)[1]
        return FunctionReplicates(_ScoreMultiplier(self.influences, rows), self.weights)


@dataclass(frozen=True)
class _ScoreMultiplier:
    influences: Floats
    unit_rows: Ints | slice  # one row of each cluster

    def __call__(self, weights: Floats, columns: Ints) -> Floats:
        return self.influences[columns] @ weights[:, self.unit_rows].astype(np.float32).T
