"""Training many runs as one stack."""

from renyinp.training.loop import Progress
from renyinp.training.trainer import Result

__all__ = ["Progress", "Result"]
