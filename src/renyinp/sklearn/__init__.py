"""scikit-learn estimators."""

from renyinp.sklearn.classifier import NeuralProcessClassifier
from renyinp.sklearn.regressor import NeuralProcessRegressor

__all__ = ["NeuralProcessClassifier", "NeuralProcessRegressor"]
