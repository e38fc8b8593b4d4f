import numpy as np
import pytest

from maxboot.likelihoods.outcomes import make_outcome


@pytest.fixture(params=["binomial", "poisson", "efron", "breslow"])
def problem(request):
    """A likelihood with an offset (and for Cox, ties and strata), and three columns."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(3, 60)) + 0.5 * rng.normal(size=60)
    offset = rng.normal(scale=0.3, size=60)
    predictor = columns[0] + offset
    if request.param == "binomial":
        outcome = make_outcome("binomial", predictor > rng.logistic(size=60), offset=offset)
    elif request.param == "poisson":
        outcome = make_outcome("poisson", rng.poisson(np.exp(predictor / 2)), offset=offset)
    else:
        outcome = make_outcome(
            "cox",
            np.ceil(4 * rng.exponential(size=60) / np.exp(predictor)),
            event=rng.random(60) < 0.8,
            strata=rng.integers(3, size=60),
            offset=offset,
            ties=request.param,
        )
    return outcome.likelihood, columns
