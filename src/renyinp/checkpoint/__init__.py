"""Trained models, in memory and on disk."""

from renyinp.checkpoint.model import MODEL_FILE, TrainedModel, load, opened

__all__ = ["MODEL_FILE", "TrainedModel", "load", "opened"]
