"""The models that `fit` and `load` return, and their files."""

from renyinp.applied.models.files import as_model, load
from renyinp.applied.models.model import TrainedModel

__all__ = ["TrainedModel", "as_model", "load"]
