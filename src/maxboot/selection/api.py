"""`select`: the smallest model that no larger model rejects."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.options import make_option_error
from maxboot.core.data.tables import as_vector
from maxboot.core.resampling.resampler import Resampler
from maxboot.selection import constants
from maxboot.selection.choose import choose_model
from maxboot.selection.family import Family
from maxboot.selection.losses import as_loss, make_prediction_loss
from maxboot.selection.magnitude import check_magnitude
from maxboot.selection.noise import Noise
from maxboot.selection.residuals import Residuals, estimate_variance_dof, fit_pilot
from maxboot.selection.result import Selection
from maxboot.selection.rule import Correction, Rule
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats, Ints, Seed


def select(
    family: Family,
    y: Data,
    *,
    loss: Data = None,
    noise: Data = None,
    tail: float = constants.DEFAULT_TAIL,
    bias: float | None = None,
    correction: Correction = "exact",
    pilot: Data = None,
    n_resamples: int | None = None,
    weights: Data = None,
    clusters: Data = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Selection:
    """Choose the complexity of a linear estimator, for a given loss.

    Parameters
    ----------
    family : Family
        The candidate estimators, from `maxboot.families`.
    y : array_like of shape (n_rows,)
        The response.
    loss : str, array_like or slice, optional
        The estimand: ``"prediction"`` (the default, if the family has a design), ``"vector"`` for
        all coefficients, a list, mask or slice of coefficients, one weight for each coefficient
        (a linear functional), or a matrix with a column for each coefficient.
    noise : float or array_like of shape (n_rows,), optional
        Known standard deviations. By default the wild bootstrap estimates the noise, which may be
        heteroscedastic.
    tail : float, default 1.5
        A model whose bias is within the allowance is rejected with probability at most
        ``exp(-tail)``.
    bias : float, optional
        The bias allowance, in standard deviations. The default is ``0.5 + 0.25 log(a_m / a_k)``,
        where the noise amplification ``a`` is a model's variance in the loss divided by that of
        its fitted values. For prediction it is therefore 0.5.
    correction : {"exact", "bonferroni"}, default "exact"
        The multiplicity correction over the larger models.
    pilot : int or array_like of shape (n_rows,), optional
        The index of the model whose leverage-corrected residuals are resampled, or fitted values,
        whose residuals are used uncorrected. The default is the largest model whose residuals
        keep 30% of the noise variance.
    n_resamples, weights, clusters, rng, workers, progress
        The shared resampling keywords. The multipliers are Gaussian by default.

    Returns
    -------
    Selection
        The chosen model, its estimate, and every pairwise comparison.

    Raises
    ------
    InputError
        If the inputs do not match the family, or too few residuals remain to estimate the noise.

    Notes
    -----
    Model k is accepted if, for every larger model m, the distance between their estimates is at
    most ``z + bias * sqrt(p)``. Here p is the mean square of that distance under noise alone, and
    the quantiles z are exceeded for some m with probability ``exp(-tail)``. The accepted model of
    least variance is chosen. If the pilot is a model of the family, the quantiles allow for the
    error of its variance estimate, as the F distribution does.

    References
    ----------
    Spokoiny and Willrich, "Bootstrap tuning in model choice problem" (talk).

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> x = np.linspace(-1, 1, 300)
    >>> y = x**3 - x + np.random.default_rng(0).normal(size=300) * (0.1 + 0.05 * x)
    >>> family = mb.families.projection(np.polynomial.legendre.legvander(x, 12))
    >>> mb.select(family, y, rng=0).value
    4
    """
    if not isinstance(family, Family):
        raise InputError(
            f"family must come from maxboot.families; got a {type(family).__name__}.",
            parameter="family",
            hint="For a list of matrices, use families.matrices.",
        )
    rule = Rule(tail, bias, correction)
    response = check_magnitude(as_vector(y, "y"), "y")
    rows = family.features if family.row_labels is None else family.row_labels
    check_same_rows(family=rows, y=y, clusters=clusters)
    resampler = Resampler.from_keywords(
        len(response),
        "gaussian",
        weights=weights,
        clusters=clusters,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    if n_resamples is None:
        resampler = rule.set_default_resamples(resampler, len(family))
    validated_loss = as_loss(loss, family)

    pilot_index: int | None = None
    if noise is not None:
        if pilot is not None or clusters is not None:
            raise InputError(
                "Known noise is independent and needs no pilot.",
                parameter="noise",
                hint="Pass either noise, or pilot and clusters.",
            )
        scales = _as_known_scales(noise, y, len(response))
        noise_model = Noise(family.features, scales, resampler, is_known=True)
    elif np.ndim(pilot) > 0:
        check_same_rows(y=y, pilot=pilot)
        scales = response - check_magnitude(as_vector(pilot, "pilot"), "pilot")
        noise_model = Noise(family.features, scales, resampler)
    else:
        codes = resampler.weights.clusters
        pilot_index, residuals = _fit_requested_pilot(family, response, pilot, codes)
        dof = estimate_variance_dof(residuals, codes)
        noise_model = Noise(family.features, residuals.compute_scales(), resampler, dof=dof)

    baselines = None
    if bias is None and validated_loss.rows is not None:  # Prediction amplifies no noise.
        rule = replace(rule, bias=constants.BASE_BIAS)
    elif bias is None and family.lift is not None:
        fitted = family.maps.premultiply(make_prediction_loss(family).root)
        baselines = fitted.compute_inner_products(noise_model.root).diagonal()
    return choose_model(
        family, response, validated_loss, noise_model, rule, pilot=pilot_index, baselines=baselines
    )


def _as_known_scales(noise: Data, y: Data, n_rows: int) -> Floats:
    noise = np.full(n_rows, noise) if np.ndim(noise) == 0 else noise
    check_same_rows(y=y, noise=noise)
    scales = check_magnitude(as_vector(noise, "noise"), "noise")
    if (scales <= 0).any():
        raise make_option_error("noise", "positive standard deviations", float(scales.min()))
    return scales


def _fit_requested_pilot(
    family: Family, response: Floats, pilot: Data, clusters: Ints | None
) -> tuple[int, Residuals]:
    if pilot is None:
        return fit_pilot(family, response, clusters)
    if not isinstance(pilot, Integral) or not -len(family) <= int(pilot) < len(family):
        requirement = f"a model index, 0 to {len(family) - 1}, or fitted values"
        raise make_option_error("pilot", requirement, pilot)
    index = int(pilot) % len(family)
    residuals = Residuals.from_fit(family, family.hat(index), response, clusters)
    if residuals.dof < 1:
        raise InputError(
            f"pilot={pilot} interpolates y and leaves no noise.",
            parameter="pilot",
            value=pilot,
            hint="Pass a smaller model.",
        )
    return index, residuals
