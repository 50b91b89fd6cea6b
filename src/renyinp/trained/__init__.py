"""Trained models, in memory and on disk."""

from renyinp.trained.files import MODEL_FILE, as_model, load
from renyinp.trained.model import TrainedModel

__all__ = ["MODEL_FILE", "TrainedModel", "as_model", "load"]
