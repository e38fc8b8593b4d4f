import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import maxboot as mb
from maxboot.sklearn import Regressor, Selector, Smoother


@parametrize_with_checks([kind(n_resamples=199) for kind in (Regressor, Smoother, Selector)])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def sparse_data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(5, 3, size=(90, 150))).add_prefix("gene")
    return X, X["gene3"] - X["gene80"] + rng.normal(size=90)


def test_regressor_matches_regress(sparse_data):
    clusters = np.arange(90) // 2
    model = Regressor(penalty="mcp", random_state=3).fit(*sparse_data, clusters=clusters)
    expected = mb.regress(*sparse_data, penalty="mcp", clusters=clusters, rng=3)
    pd.testing.assert_frame_equal(model.inference_.to_frame(), expected.to_frame())


def test_regressor_predicts_without_noise_and_validates_options(sparse_data):
    X = sparse_data[0].iloc[:, :4]
    model = Regressor().fit(X, 2 * X["gene1"] + 1)
    assert model.inference_ is None
    np.testing.assert_allclose(model.predict(X), 2 * X["gene1"] + 1)
    with pytest.raises(mb.InputError, match="penalty"):
        Regressor(penalty="nonsense").fit(X, 2 * X["gene1"] + 1)


def test_pipelines_predict_new_rows(sparse_data):
    selector = Selector(random_state=0)
    for steps in (StandardScaler(), Regressor(random_state=0)), (selector, LinearRegression()):
        assert cross_val_score(make_pipeline(*steps), *sparse_data, cv=3).min() > 0.8
    assert list(selector.fit(*sparse_data).get_feature_names_out()) == ["gene3", "gene80"]


def test_smoother_matches_smooth_for_one_column():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 6, 200)
    y = 5 + np.sin(x) + 0.2 * rng.normal(size=200)
    model = Smoother(random_state=2).fit(x[:, None], y)
    np.testing.assert_allclose(model.predict(x[:, None]), mb.smooth(x, y, rng=2).predict(x))
    assert model.predict([[99]]) == pytest.approx(model.predict([[x.max()]]))


def test_smoother_adds_curves_and_lines():
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.uniform(-2, 2, (400, 2)), rng.integers(0, 2, 400)])
    X[:, 1] += X[:, 0] / 2
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 3 * X[:, 2] + 0.2 * rng.normal(size=400)
    model = Smoother(random_state=0).fit(X, y)
    assert list(model.curves_) == [0, 1]
    assert model.coef_[2] == pytest.approx(3, abs=0.1)
    pipeline = make_pipeline(StandardScaler(), model)
    assert cross_val_score(pipeline, X, y, cv=KFold(3)).min() > 0.97
