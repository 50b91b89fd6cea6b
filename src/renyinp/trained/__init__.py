"""Trained models, in memory and on disk."""

from renyinp.trained.files import as_model, load
from renyinp.trained.model import TrainedModel

__all__ = ["TrainedModel", "as_model", "load"]
