"""The interface between a likelihood and the solvers.

Arrays have one entry for each row of the data along their last axis. A leading axis, if any,
indexes several linear predictors or directions.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from maxboot.utils.types import Floats, Mask

MAX_EXPONENT = 150.0
"""Arguments of ``exp`` are clipped here, so that squares and sums stay finite."""


@dataclass(frozen=True)
class Expansion:
    """A negative log-likelihood and its derivatives with respect to the linear predictor.

    The methods are those of a likelihood whose Hessian is diagonal.
    """

    loss: Floats
    residuals: Floats  # the negative gradient
    curvature: Floats  # the Hessian's diagonal, or a diagonal matrix that dominates the Hessian

    def multiply_hessian(self, directions: Floats) -> Floats:
        return self.curvature * directions

    def compute_scores(self, directions: Floats) -> Floats:
        """Return each row's contribution to the score along each direction."""
        return self.residuals * directions

    def compute_leverage(self, basis: Floats) -> Floats:
        """Return the hat values for a ``basis`` that is orthonormal under the Hessian."""
        return np.asarray(self.curvature * np.square(basis).sum(axis=0))

    def compute_adjustments(self, directions: Floats) -> Floats:
        """Return the gradient of half the information along each direction.

        Summed over an orthonormal basis, this is Firth's adjustment of the residuals.
        """
        return np.asarray(0.5 * self.curvature * np.square(directions))


class Likelihood(ABC):
    """An outcome, with its distribution given a linear predictor."""

    model_name: ClassVar[str]
    ratio_name: ClassVar[str]
    """The name of an exponentiated coefficient."""
    event_name: ClassVar[str]
    """The name of what `event_count` counts."""
    has_intercept: ClassVar[bool] = True
    has_random_information: ClassVar[bool] = False
    """Whether the information, given the coefficients, depends on the outcome."""
    has_dispersion: ClassVar[bool] = False
    """Whether the variance is a free multiple of the model's."""

    @property
    @abstractmethod
    def event_count(self) -> int:
        """The count that limits the number of coefficients."""

    @property
    def effective_size(self) -> int:
        """The number of rows of a linear model that fitted terms would overfit as much."""
        return self.event_count

    @property
    def absorbed_count(self) -> int:
        """The residual degrees of freedom that conditioning removes, beyond an intercept."""
        return 0

    @property
    def min_variance_ratio(self) -> float:
        """The smallest credible ratio of the variance to the model's."""
        return 1.0

    @property
    @abstractmethod
    def null_intercept(self) -> float:
        """The intercept of the model without columns."""

    @abstractmethod
    def select_rows(self, rows: Mask) -> Self: ...

    @abstractmethod
    def expand_loss(self, predictor: Floats) -> Expansion:
        """Evaluate the loss and its derivatives at ``predictor``, which excludes the offset."""

    @abstractmethod
    def compute_max_noncentrality(self, predictor: Floats) -> float:
        """Return the noncentrality of an omitted normal covariate with an infinite coefficient.

        It is finite if omitting a covariate attenuates the other coefficients.
        """

    def compute_design_weights(self, predictor: Floats) -> Floats:
        """Return each row's weight in a regression of one column on the others."""
        return self.expand_loss(predictor).curvature

    def compute_efficiency(self, predictor: Floats) -> float:
        """Return the efficiency of this likelihood relative to that of `fit_dispersion`."""
        return 1.0

    def fit_dispersion(self, predictor: Floats) -> Self:
        """Return the working likelihood that allows for the variance around ``predictor``."""
        return self
