"""The models. Importing this package registers their names."""

from renyinp.models import banp, np, rtnp, tnpd, vnp
from renyinp.models.config import ModelConfig

DEFAULT_MODEL = "rtnp"

__all__ = ["DEFAULT_MODEL", "ModelConfig", "banp", "np", "rtnp", "tnpd", "vnp"]
