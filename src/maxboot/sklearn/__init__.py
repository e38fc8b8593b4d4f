"""Estimators for scikit-learn pipelines. They need the ``sklearn`` extra."""

from maxboot.sklearn.classifier import Classifier
from maxboot.sklearn.regressor import Regressor
from maxboot.sklearn.selector import Selector
from maxboot.sklearn.smoother import Smoother

__all__ = ["Classifier", "Regressor", "Selector", "Smoother"]
