"""The fit of one group: the chosen estimator, and the center of its band."""

from dataclasses import dataclass, replace
from typing import Literal, Self

lazy import pandas as pd

from maxboot.linalg.rows import Rows
from maxboot.selection.choose import override_choice
from maxboot.selection.result import Selection
from maxboot.smoothing.agreement import find_replacement_model
from maxboot.smoothing.band import Band
from maxboot.smoothing.bases import Basis, Orders
from maxboot.smoothing.curve import Curve
from maxboot.smoothing.estimator import BandEstimator
from maxboot.smoothing.growth import is_basis_exhausted, select_spline
from maxboot.smoothing.local import adapt_locally
from maxboot.smoothing.notes import make_basis_notes, make_fit_notes
from maxboot.smoothing.penalized import PenalizedSplines
from maxboot.smoothing.sample import Sample
from maxboot.smoothing.selector import Selector
from maxboot.smoothing.series import make_local_polynomial_family, make_series_family

type BasisName = Literal["spline", "fourier", "polynomial", "kernel"]
type Adapt = Literal["global", "local"]


@dataclass(frozen=True)
class Model:
    """The validated ``derivative``, ``basis`` and ``adapt`` keywords."""

    orders: Orders
    basis: BasisName
    adapt: Adapt

    @property
    def degree(self) -> int:
        return 3 if max(self.orders) < 2 else 5


@dataclass(frozen=True, eq=False)
class GroupFit:
    """``features`` are those of ``estimator``, and ``loadings`` their loadings on innovations.

    ``selection`` differs from ``curve_selection`` only if a derivative is estimated.
    """

    selector: Selector
    basis: Basis
    curve_selection: Selection
    selection: Selection
    estimator: BandEstimator
    features: Rows
    loadings: Rows
    notes: list[str]

    @classmethod
    def from_selector(cls, selector: Selector, splines: PenalizedSplines, model: Model) -> Self:
        """Fit ``selector.sample``, starting from the basis of ``splines``."""
        sample, orders = selector.sample, model.orders
        splines, selection = select_spline(selector, splines)
        estimator = BandEstimator.from_fit(sample, splines, selection)
        features, loadings = splines.features, selection.noise.features
        notes = make_fit_notes(sample, estimator, is_basis_exhausted(splines, selection))
        if model.adapt == "local":
            splines, selection = adapt_locally(selector, splines, selection)

        basis: Basis = splines.basis
        if model.basis != "spline":
            if model.basis == "kernel":
                (coarse,) = splines.basis.axes
                basis, family = make_local_polynomial_family(sample, coarse, orders[0])
            else:
                dof = float(selection.value)
                basis, family = make_series_family(sample, model.basis, dof, orders[0])
            spline_fitted, selection = selection.estimate, selector.select_curve(family)
            notes += make_basis_notes(sample, model.basis, selection.estimate, spline_fitted)
        final = selector.select_derivative(selection, basis, orders) if any(orders) else selection
        return cls(selector, basis, selection, final, estimator, features, loadings, notes)

    @property
    def sample(self) -> Sample:
        return self.selector.sample

    def reconcile_with_band(self, band: Band) -> Self:
        """Return the fit with another model if ``band`` rejects the chosen one."""
        selection, orders = self.curve_selection, band.contrast.orders
        ranks = self.selection.family.ranks[self.selection.index]
        index = find_replacement_model(band, self.sample, self.basis, selection.family, ranks)
        if index is None:
            return self
        if any(orders):
            # The derivative's family ends at the curve's model, so it is rebuilt.
            selection = replace(selection, index=index)
            index = len(selection.family.up_to(index)) - 1
            selection = self.selector.select_derivative(selection, self.basis, orders)
        return replace(self, selection=override_choice(selection, index))

    def to_curve(
        self, band: Band, method: str, notes: tuple[str, ...], control_coef: pd.Series | None
    ) -> Curve:
        selection, family = self.selection, self.selection.family
        return Curve(
            selection=selection,
            df=float((family.hat(selection.index) * family.gram).sum()),
            control_coef=control_coef,
            method=method,
            seed=selection.seed,
            notes=notes,
            _band=band,
            _sample=self.sample,
            _basis=self.basis,
            _coef=family.get_lift() @ selection.coef,
        )
