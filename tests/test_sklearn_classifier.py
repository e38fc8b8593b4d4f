import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import maxboot as mb
from maxboot.sklearn import Classifier


@parametrize_with_checks([Classifier(n_resamples=19, workers=1)])
@pytest.mark.filterwarnings("ignore::maxboot.ValidityWarning")
def test_classifier_passes_the_estimator_checks(estimator, check):
    check(estimator)


def test_classifier_matches_regress_and_unpenalized_logistic_regression():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(5, 2, (400, 3)), columns=["age", "dose", "weight"])
    y = np.where(X["dose"] - 5 > 2 * rng.logistic(size=400), "yes", "no")
    model = Classifier(random_state=0).fit(X, y)
    expected = mb.regress(X, y, family="binomial", rng=0)
    pd.testing.assert_frame_equal(model.inference_.to_frame(), expected.to_frame())
    reference = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=1e-6)
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))


def test_classifier_names_a_text_column():
    X = pd.DataFrame({"dose": np.arange(20.0), "site": ["north", "south"] * 10})
    with pytest.raises(mb.InputError, match="column 'site'"):
        Classifier().fit(X, np.arange(20) < 10)
