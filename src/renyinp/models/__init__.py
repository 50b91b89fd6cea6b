"""The models. Importing this package registers their names."""

from renyinp.models import banp, np, tnpd, vnp
from renyinp.models.config import ModelConfig

__all__ = ["ModelConfig", "banp", "np", "tnpd", "vnp"]
