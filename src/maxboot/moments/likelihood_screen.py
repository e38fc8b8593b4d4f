"""Marginal score tests of many columns in a logistic, Poisson or Cox model with controls."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from maxboot.core.data.exclusions import Exclusion, ExclusionReason
from maxboot.core.data.sources import ArraySource, get_block_shape
from maxboot.core.data.tables import is_constant
from maxboot.core.inference.build import build_inference
from maxboot.core.resampling.keywords import check_cluster_count, make_weights
from maxboot.core.resampling.resampler import Resampler
from maxboot.likelihoods.base import Likelihood
from maxboot.likelihoods.coefficients import CoefficientTests, compute_coefficient_tests
from maxboot.likelihoods.description import describe_estimator, describe_tests
from maxboot.likelihoods.newton import ModelFit
from maxboot.likelihoods.outcomes import MIN_EVENTS
from maxboot.likelihoods.profile import Profiles, get_profile_chunk_size
from maxboot.likelihoods.result import CoefficientTable, LikelihoodExclusion, RatioInference
from maxboot.likelihoods.variance import ScoreVariance
from maxboot.moments.likelihood_inputs import ScreeningInputs
from maxboot.moments.options import Options
from maxboot.moments.screening import Screening
from maxboot.utils.chunking import make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.scaling import compute_scales
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import Floats, Ints, Mask


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GeneralizedScreening(RatioInference, Screening):
    """A `Screening` whose estimates are marginal log odds, rate or hazard ratios."""


class _Tested(NamedTuple):
    """The tests of columns that are observed in the same rows."""

    columns: Ints
    tests: CoefficientTests
    scale: Floats
    units: Ints  # the rows or clusters, among those of the whole analysis


class _Excluded(NamedTuple):
    columns: Ints
    exclusion: Exclusion


@dataclass(frozen=True)
class _NullModel:
    """The model that holds only the controls."""

    likelihood: Likelihood
    controls: Floats  # (rows, controls)
    units: Ints  # each row's own index, or its cluster's
    is_clustered: bool

    def select_rows(self, rows: Mask) -> Self:
        fields = self.likelihood.select_rows(rows), self.controls[rows], self.units[rows]
        return type(self)(*fields, self.is_clustered)

    @cached_property
    def variance(self) -> ScoreVariance:
        varies = ~is_constant(self.controls.min(axis=0), self.controls.max(axis=0))
        columns = _standardize(self.controls[:, varies])[0]
        fit = (
            ModelFit.from_columns(self.likelihood, columns).maximize_likelihood().refit_dispersion()
        )
        codes = np.unique(self.units, return_inverse=True)[1] if self.is_clustered else None
        return ScoreVariance(fit, codes)

    def is_estimable(self) -> bool:
        if self.likelihood.event_count < MIN_EVENTS:
            return False
        try:
            self.variance.check_fit()
        except InputError:
            return False
        return True

    def test_columns(self, indices: Ints, values: Floats) -> list[_Tested]:
        """Test ``values``, of shape (rows, columns), none of which is constant."""
        fit, units, outcomes = self.variance.fit, np.unique(self.units), []
        for chunk in make_slices(len(indices), get_profile_chunk_size(len(values))):
            columns, scale = _standardize(values[:, chunk])
            profiles = Profiles.from_scores(fit, columns, columns, np.zeros(len(columns), np.intp))
            tests, kept = compute_coefficient_tests(profiles, self.variance), profiles.is_identified
            outcomes.append(_Tested(indices[chunk][kept], tests, scale[kept], units))
        return outcomes


def screen_likelihood(
    source: ArraySource, inputs: ScreeningInputs, options: Options
) -> GeneralizedScreening:
    """Test the addition of each column of ``source`` to the model with only the controls."""
    weights = make_weights(
        options.weights,
        "gaussian",
        len(inputs.controls),
        options.n_resamples,
        options.rng,
        inputs.clusters,
    )
    check_cluster_count(weights)
    resampler = Resampler(weights, options.executor)
    likelihood, clusters = inputs.outcome.likelihood, resampler.weights.clusters
    units = np.arange(len(inputs.controls)) if clusters is None else clusters
    model = _NullModel(likelihood, inputs.controls, units, clusters is not None)
    with limit_blas_threads():
        model.variance.check_fit()
    table = CoefficientTable(source.names, resampler.weights)
    control = Exclusion(LikelihoodExclusion.CONTROL)
    excluded = dict.fromkeys(inputs.control_columns.tolist(), control)
    columns = np.delete(np.arange(source.shape[1]), inputs.control_columns)
    width = min(get_block_shape(*source.shape)[1], 4 * get_profile_chunk_size(len(units)))
    chunks = [columns[chunk] for chunk in make_slices(len(columns), width)]
    test_chunk = partial(_test_chunk, source, inputs, model)
    for outcomes in resampler.executor.map_tasks(test_chunk, chunks, "Score tests", portable=True):
        for outcome in outcomes:
            if isinstance(outcome, _Tested):
                table.add_tests(*outcome)
            else:
                excluded |= dict.fromkeys(outcome.columns.tolist(), outcome.exclusion)
    controls = format_count(inputs.controls.shape[1], "control column")
    method = (
        f"Each column was added in turn to a {likelihood.model_name} with {controls}, fitted by "
        f"{describe_estimator(model.variance.fit)}. {describe_tests(resampler, is_robust=True)}"
    )
    inference = build_inference(
        table.make_estimates(excluded),
        table.make_replicates(),
        resampler,
        alternative=options.alternative,
        noun=f"marginal log {likelihood.ratio_name}",
        method=method,
        notes=inputs.notes,
    )
    return inference.as_kind(GeneralizedScreening, ratio_name=likelihood.ratio_name)


def _test_chunk(
    source: ArraySource, inputs: ScreeningInputs, model: _NullModel, indices: Ints
) -> list[_Tested | _Excluded]:
    """Test each column in the rows where it is observed; the null model is refitted for those."""
    values = source.read_block(slice(None), indices)[inputs.rows]
    is_observed = ~np.isnan(values)
    is_empty = ~is_observed.any(axis=0)
    if not inputs.omit_missing and not is_observed[:, ~is_empty].all():
        source.reject_missing(indices[~is_empty])
    is_excluded = is_constant(np.fmin.reduce(values), np.fmax.reduce(values))
    outcomes: list[_Tested | _Excluded] = [
        _Excluded(indices[is_excluded], Exclusion(ExclusionReason.CONSTANT)),
        _Excluded(indices[is_empty], Exclusion(ExclusionReason.ALL_MISSING)),
    ]
    positions_by_pattern: dict[bytes, list[int]] = {}
    for position in np.flatnonzero(~is_excluded).tolist():
        positions_by_pattern.setdefault(is_observed[:, position].tobytes(), []).append(position)
    for positions in positions_by_pattern.values():
        rows = is_observed[:, positions[0]]
        observed = model if rows.all() else model.select_rows(rows)
        if observed.is_estimable():
            outcomes += observed.test_columns(indices[positions], values[np.ix_(rows, positions)])
        else:
            exclusion = Exclusion(LikelihoodExclusion.TOO_FEW_EVENTS)
            outcomes.append(_Excluded(indices[positions], exclusion))
    return outcomes


def _standardize(values: Floats) -> tuple[Floats, Floats]:
    """Return the centered columns, one to a row, with magnitudes near 1, and their scales."""
    unit = compute_scales(values)
    columns = np.ascontiguousarray((values / unit).T)
    for _ in range(2):  # The second pass removes the rounding error of a large mean.
        columns -= columns.mean(axis=1, keepdims=True)
    scale = columns.std(axis=1)
    return columns / scale[:, None], unit * scale
