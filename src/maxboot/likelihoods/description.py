"""Sentences that the methods paragraphs of `regress` and `screen` share."""

from maxboot.core.resampling.resampler import Resampler
from maxboot.likelihoods.cox import CoxLikelihood
from maxboot.likelihoods.newton import ModelFit
from maxboot.likelihoods.poisson import PoissonLikelihood


def describe_estimator(fit: ModelFit) -> str:
    text = "Firth's bias-reduced likelihood" if fit.is_firth else "maximum likelihood"
    match fit.likelihood:
        case CoxLikelihood(ties=ties):
            return f"{text}, with {ties.capitalize()}'s method for ties"
        case PoissonLikelihood(dispersion=dispersion) if dispersion > 0:
            return f"{text}, with negative binomial weights (dispersion {dispersion:.2g})"
    return text


def describe_tests(resampler: Resampler | None, *, is_robust: bool) -> str:
    text = "Each statistic is the signed root of a profile likelihood ratio"
    if is_robust:
        text += ", scaled by the larger of the pooled and the sandwich variance"
    if resampler is None:
        return f"{text}."
    return f"{text}. The scores were bootstrapped, in {resampler.describe_weights()}."
