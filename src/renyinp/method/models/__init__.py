"""The neural processes. Importing this package registers their names.

The paper's are in `np` (NP, ANP and CNP), `banp`, `tnpd` and `vnp`. `rtnp` has the default, `conv` the
convolutional ones, and `tnp_joint` TNP-A and TNP-ND.
Each file has a model's settings, which subclass `ModelConfig`, and the network that they build.
"""

from renyinp.method.models import banp, np, rtnp, tnpd, vnp
from renyinp.method.models.config import ModelConfig

DEFAULT_MODEL = "rtnp"
TABLE_MODEL = "lgp-table"

# The networks beyond the paper's and the default are imported only when a run names one.
ModelConfig.homes = {
    **dict.fromkeys(("convcnp", "convgnp", "convnp"), "renyinp.method.models.conv"),
    **dict.fromkeys(("tnpa", "tnpnd"), "renyinp.method.models.tnp_joint"),
    "gpnp": "renyinp.applied.tables.networks.gpnp",
    "lgp": "renyinp.applied.forecasts.process.lgp",
    TABLE_MODEL: "renyinp.applied.tables.networks.lgp_table",
}

__all__ = ["DEFAULT_MODEL", "TABLE_MODEL", "ModelConfig", "banp", "np", "rtnp", "tnpd", "vnp"]
