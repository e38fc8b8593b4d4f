"""The methods paragraph and the notes of a generalized regression."""

from maxboot.likelihoods.description import describe_estimator, describe_tests
from maxboot.regression.generalized.attenuation import MAX_ATTENUATION
from maxboot.regression.generalized.fit import GeneralizedFit
from maxboot.utils.errors import Caveat
from maxboot.utils.formatting import format_count

MIN_REPORTED_ATTENUATION = 1.5


def describe_method(fit: GeneralizedFit) -> str:
    model = fit.model.fit
    text = f"Coefficients of a {model.likelihood.model_name} were estimated by "
    if fit.is_full_model:
        text += f"{describe_estimator(model)}."
    else:
        text += (
            f"de-biasing, with {fit.design.description}, a working model of "
            f"{format_count(len(fit.model.support), 'column')} fitted by "
            f"{describe_estimator(model)}. Its columns were selected by a Lasso at penalty "
            f"{fit.initial.alpha:.4g}, then by stepwise likelihood ratio tests. Intervals "
            "were widened away from zero to allow for omitted effects"
        )
        is_attenuated = fit.max_attenuation > 1
        text += f", by a factor of at least {fit.max_attenuation:.2f}." if is_attenuated else "."
    if fit.max_inflation > 1:
        text += f" They were widened toward zero by a factor of {fit.max_inflation:.2f}."
    resampler = None if fit.options.bootstrap is None else fit.resampler
    return f"{text} {describe_tests(resampler, is_robust=fit.options.std_error == 'robust')}"


def list_notes(fit: GeneralizedFit) -> list[str]:
    model, notes = fit.model.fit, []
    if fit.is_full_model and model.is_firth:
        notes.append(
            "The maximum likelihood estimates are biased, or infinite because of separation, so "
            "Firth's estimates are reported."
        )
    ratios = f"{model.likelihood.ratio_name}s"
    if fit.max_attenuation >= MAX_ATTENUATION:
        notes.append(
            Caveat(
                f"There are too few {model.likelihood.event_name} to bound how far undetected "
                f"effects shrink the {ratios} toward 1. The intervals allow for a factor of "
                f"{MAX_ATTENUATION:g} on the log scale. The p-values are not affected."
            )
        )
    elif fit.max_attenuation >= MIN_REPORTED_ATTENUATION:
        notes.append(
            f"Undetected effects may shrink the {ratios} toward 1, by a factor of up to "
            f"{fit.max_attenuation:.1f} on the log scale. The intervals allow for that."
        )
    return notes
