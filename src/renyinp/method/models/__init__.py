"""The models. Importing this package registers their names."""

from renyinp.method.models import banp, conv, np, rtnp, tnpd, vnp
from renyinp.method.models.config import ModelConfig

DEFAULT_MODEL = "rtnp"
TABLE_MODEL = "lgp-table"

# The applications' networks are imported only when a run names one.
ModelConfig.homes = {
    "gpnp": "renyinp.applied.tables.networks.gpnp",
    "lgp": "renyinp.applied.forecasts.process.lgp",
    TABLE_MODEL: "renyinp.applied.tables.networks.lgp_table",
}

__all__ = ["DEFAULT_MODEL", "TABLE_MODEL", "ModelConfig", "banp", "conv", "np", "rtnp", "tnpd", "vnp"]
