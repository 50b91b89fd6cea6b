"""Models on disk."""

from renyinp.checkpoint.model import MODEL_FILE, TrainedModel, load

__all__ = ["MODEL_FILE", "TrainedModel", "load"]
