"""The models. Importing this package registers their names."""

from renyinp.models import banp, conv, gpnp, lgp, lgp_table, np, rtnp, tnpd, vnp
from renyinp.models.config import ModelConfig

DEFAULT_MODEL = "rtnp"
TABLE_MODEL = "lgp-table"

__all__ = [
    "DEFAULT_MODEL",
    "TABLE_MODEL",
    "ModelConfig",
    "banp",
    "conv",
    "gpnp",
    "lgp",
    "lgp_table",
    "np",
    "rtnp",
    "tnpd",
    "vnp",
]
