"""The models. Importing this package registers their names."""

from renyinp.models import banp, conv, np, rtnp, tnpd, vnp
from renyinp.models.config import ModelConfig

DEFAULT_MODEL = "rtnp"
TABLE_MODEL = "lgp-table"

# The applications' networks are imported only when a run names one.
ModelConfig.homes = {
    "gpnp": "renyinp.models.gpnp",
    "lgp": "renyinp.models.lgp",
    TABLE_MODEL: "renyinp.models.lgp_table",
}

__all__ = ["DEFAULT_MODEL", "TABLE_MODEL", "ModelConfig", "banp", "conv", "np", "rtnp", "tnpd", "vnp"]
