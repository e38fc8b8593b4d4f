"""Simultaneous inference and model choice with the bootstrap of a maximum."""

lazy import maxboot.families as families
lazy from maxboot.core.inference.inference import GroupTest, Inference
lazy from maxboot.core.inference.result import Result
lazy from maxboot.feature_selection.result import FeatureSelection
lazy from maxboot.feature_selection.select_features import select_features
lazy from maxboot.kde.api import density
lazy from maxboot.kde.level_sets import LevelSet
lazy from maxboot.kde.modes import Modes
lazy from maxboot.kde.result import Density
lazy from maxboot.kde.ridges import Ridges
lazy from maxboot.linear_model.linear import linear
lazy from maxboot.linear_model.result import LinearInference
lazy from maxboot.markov.api import hidden_markov
lazy from maxboot.markov.result import HiddenMarkov
lazy from maxboot.moments.covariances import covariances
lazy from maxboot.moments.influence import from_influence
lazy from maxboot.moments.likelihood_screen import GeneralizedScreening
lazy from maxboot.moments.matrix_inference import MatrixInference
lazy from maxboot.moments.means import means
lazy from maxboot.moments.screen import screen
lazy from maxboot.moments.screening import Screening
lazy from maxboot.regression.design import Design
lazy from maxboot.regression.generalized.api import GeneralizedRegression
lazy from maxboot.regression.regress import regress
lazy from maxboot.regression.result import Regression
lazy from maxboot.segmentation.detect import changepoints
lazy from maxboot.segmentation.result import Changes
lazy from maxboot.selection.api import select
lazy from maxboot.selection.result import Selection
lazy from maxboot.smoothing.api import smooth
lazy from maxboot.smoothing.curve import Curve
lazy from maxboot.smoothing.difference import CurveDifference
lazy from maxboot.smoothing.groups import Curves
lazy from maxboot.utils.errors import InputError, MaxbootWarning, ValidityWarning

__all__ = [
    "Changes",
    "Curve",
    "CurveDifference",
    "Curves",
    "Density",
    "Design",
    "FeatureSelection",
    "GeneralizedRegression",
    "GeneralizedScreening",
    "GroupTest",
    "HiddenMarkov",
    "Inference",
    "InputError",
    "LevelSet",
    "LinearInference",
    "MatrixInference",
    "MaxbootWarning",
    "Modes",
    "Regression",
    "Result",
    "Ridges",
    "Screening",
    "Selection",
    "ValidityWarning",
    "changepoints",
    "covariances",
    "density",
    "families",
    "from_influence",
    "hidden_markov",
    "linear",
    "means",
    "regress",
    "screen",
    "select",
    "select_features",
    "smooth",
]
