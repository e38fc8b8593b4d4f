"""The steps that span all groups: controls, dependence and the joint calibration of the bands."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from maxboot.core.resampling.keywords import check_cluster_count
from maxboot.core.resampling.resampler import Resampler
from maxboot.selection.noise import Noise
from maxboot.selection.rule import Rule
from maxboot.smoothing.band import Contrast, Term, calibrate_bands
from maxboot.smoothing.controls import Controls
from maxboot.smoothing.dependence import Dependence, find_dependence
from maxboot.smoothing.fit import GroupFit, Model
from maxboot.smoothing.groups import Curves
from maxboot.smoothing.growth import make_initial_splines
from maxboot.smoothing.inputs import Inputs
from maxboot.smoothing.notes import describe_method, label_notes
from maxboot.smoothing.pilot import PilotSmoother
from maxboot.smoothing.selector import Selector
from maxboot.utils.errors import InputError
from maxboot.utils.types import Ints


def fit_curves(
    inputs: Inputs,
    model: Model,
    rule: Rule,
    resampler: Resampler,
    block_length: int | None,
    *,
    is_count_fixed: bool,
) -> Curves:
    labels, groups = list(inputs.groups), list(inputs.groups.values())
    samples = []
    for label, rows in inputs.groups.items():
        with _add_group_to_errors(label):
            samples.append(inputs.make_sample(rows))
            _restrict_resampler(resampler, rows, samples[-1].clusters)  # Checks the cluster count.
    smoothers = [PilotSmoother.from_sample(sample, model.degree) for sample in samples]

    controls, control_coef = None, None
    if inputs.controls:
        controls = Controls.from_columns(inputs.controls, groups, smoothers)
        centered = np.empty_like(inputs.y)
        centered[np.concatenate(groups)] = np.concatenate([sample.y for sample in samples])
        coefficients = controls.influence.T @ centered
        control_coef = controls.convert_coefficients(coefficients)
        samples = [
            controls.adjust_sample(sample, rows, coefficients)
            for sample, rows in zip(samples, groups, strict=True)
        ]

    dependence = Dependence(samples)
    if inputs.clusters is None and block_length != 1:
        x, can_block = next(iter(inputs.x.values())), resampler.weights.supplied is None
        dependence = find_dependence(samples, groups, smoothers, x, block_length, can_block)
    if dependence.blocks is not None:
        weights = replace(resampler.weights, clusters=dependence.blocks)
        resampler = replace(resampler, weights=weights)

    fits = []
    for label, rows, sample, smoother in zip(
        labels, groups, dependence.samples, smoothers, strict=True
    ):
        with _add_group_to_errors(label):
            restricted = _restrict_resampler(resampler, rows, sample.clusters)
            splines = smoother.splines
            if splines.n_units != sample.n_units:
                splines = make_initial_splines(sample, model.degree)
            selector = Selector(sample, restricted, rule, is_count_fixed)
            fits.append(GroupFit.from_selector(selector, splines, model))

    noise, terms = _make_joint_noise(fits, groups, controls, resampler)
    contrasts = [Contrast([term], term.estimator.axes, model.orders, noise) for term in terms]
    bands = calibrate_bands(contrasts, noise)
    if not rule.is_lenient:
        fits = list(map(GroupFit.reconcile_with_band, fits, bands, strict=True))
    fits_by_label = dict(zip(labels, fits, strict=True))
    method = describe_method(
        {label: (fit.selection, fit.sample, fit.estimator) for label, fit in fits_by_label.items()},
        is_local=model.adapt == "local",
        n_controls=len(inputs.controls),
        n_resamples=resampler.n_resamples,
        has_blocks=dependence.blocks is not None,
    )
    shared_notes = (*inputs.notes, *dependence.notes)
    notes = {label: label_notes(fit.notes, label) for label, fit in fits_by_label.items()}
    curves = {
        label: fit.to_curve(band, method, shared_notes + notes[label], control_coef)
        for label, fit, band in zip(labels, fits, bands, strict=True)
    }
    return Curves(
        method=method,
        seed=resampler.weights.seed,
        notes=sum(notes.values(), shared_notes),
        control_coef=control_coef,
        _curves=curves,
        _noise=noise,
    )


@contextmanager
def _add_group_to_errors(label: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if label is None:
            raise
        message = f"In group {label!r} of by: {error.message}"
        raise InputError(message, parameter="by", value=label, hint=error.hint) from None


def _restrict_resampler(resampler: Resampler, rows: Ints, clusters: Ints | None) -> Resampler:
    weights = resampler.weights
    supplied = None if weights.supplied is None else weights.supplied[:, rows]
    weights = replace(weights, n_rows=len(rows), clusters=clusters, supplied=supplied)
    check_cluster_count(weights)
    return replace(resampler, weights=weights)


def _make_joint_noise(
    fits: list[GroupFit], groups: list[Ints], controls: Controls | None, resampler: Resampler
) -> tuple[Noise, list[Term]]:
    """Return the noise of every group's scores and of the controls' coefficients, in that order."""
    stops = np.cumsum([len(fit.estimator.coef) for fit in fits])
    n_controls = 0 if controls is None else controls.values.shape[1]
    terms = []
    for fit, rows, stop in zip(fits, groups, stops, strict=True):
        operator = hat = fit.estimator.hat
        if controls is not None:
            operator = np.hstack([hat, -hat @ (fit.features.T @ controls.values[rows])])
        columns = np.r_[stop - len(hat) : stop, stops[-1] : stops[-1] + n_controls]
        terms.append(Term(fit.estimator, operator, columns))

    scales = np.concatenate([fit.sample.clip_scales(fit.estimator.variance.scales) for fit in fits])
    loadings = fits[0].loadings
    if len(fits) > 1:
        loadings = sparse.block_diag([fit.loadings for fit in fits], format="csr")
    if controls is not None:
        influences = [
            sparse.csr_array(fit.sample.compute_loadings(controls.influence[rows]))
            for fit, rows in zip(fits, groups, strict=True)
        ]
        loadings = sparse.hstack([loadings, sparse.vstack(influences)], format="csr")
    if len(fits) > 1:
        row_order = np.argsort(np.concatenate(groups))
        loadings, scales = loadings[row_order], scales[row_order]
    return Noise(loadings, scales, resampler), terms
