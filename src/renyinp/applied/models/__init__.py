"""Trained models, in memory and on disk."""

from renyinp.applied.models.files import as_model, load
from renyinp.applied.models.model import TrainedModel

__all__ = ["TrainedModel", "as_model", "load"]
