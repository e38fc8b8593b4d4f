"""The validated method options of `regress`."""

from dataclasses import dataclass
from typing import Literal

from maxboot.core.data.options import check_alternative, check_choice, check_positive
from maxboot.linear_model.specification import reject_bootstrap_synonym
from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, Data

type Bootstrap = Literal["auto", "wild", "residual", "paired", "linearized"] | None
type StdError = Literal["robust", "classic"]
type Penalty = Literal["lasso", "mcp", "scad"]
type Alpha = Literal["auto", "cv"] | float
type Dof = Literal["adjust", "scale"] | None


@dataclass(frozen=True)
class RegressionOptions:
    bootstrap: Bootstrap = "auto"
    std_error: StdError = "robust"
    penalty: Penalty = "lasso"
    alpha: Alpha = "auto"
    dof: Dof = "adjust"
    alternative: Alternative = "two-sided"

    def __post_init__(self) -> None:
        reject_bootstrap_synonym(self.bootstrap, "pairs", "paired")
        bootstraps = "auto", "wild", "residual", "paired", "linearized", None
        check_choice(self.bootstrap, "bootstrap", bootstraps)
        check_choice(self.std_error, "std_error", StdError)
        check_choice(self.penalty, "penalty", Penalty)
        check_choice(self.dof, "dof", ("adjust", "scale", None))
        check_alternative(self.alternative)
        object.__setattr__(self, "alpha", check_alpha(self.alpha))

    @property
    def has_default_fit(self) -> bool:
        """Whether the method may choose between the Lasso and least squares."""
        return (self.penalty, self.alpha) == ("lasso", "auto")

    @property
    def has_default_errors(self) -> bool:
        return (self.std_error, self.dof) == ("robust", "adjust")

    @property
    def allows_dependent_rows(self) -> bool:
        return self.bootstrap != "residual" and self.std_error != "classic"

    def check_resampling(self, weights: Data, has_dependent_rows: bool) -> None:
        """Raise `InputError` if the resampling keywords contradict these options."""
        if self.bootstrap is None and weights is not None:
            message = "bootstrap=None does not resample, so it takes no weights."
            raise InputError(message, parameter="weights")
        if has_dependent_rows and not self.allows_dependent_rows:
            raise InputError(
                'bootstrap="residual" and std_error="classic" treat rows as independent.',
                parameter="bootstrap" if self.bootstrap == "residual" else "std_error",
                hint='With clusters or blocks, use bootstrap="wild" and std_error="robust".',
            )


def check_alpha(alpha: Alpha) -> Alpha:
    if not isinstance(alpha, str):
        return check_positive(alpha, "alpha")
    if alpha not in ("auto", "cv"):
        message = f"alpha must be 'auto', 'cv' or a positive number; got {alpha!r}."
        raise InputError(message, parameter="alpha", value=alpha)
    return alpha
