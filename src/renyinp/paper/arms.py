"""The ways of training a model that the tables compare."""

from typing import Any, NamedTuple

from renyinp.paper.setting import Setting

TITLES = {"np": "NP", "anp": "ANP", "banp": "BA-NP", "tnpd": "TNP-D", "vnp": "VNP", "convnp": "ConvNP"}


class Arm(NamedTuple):
    """One way to train a model in a comparison: an objective, with any changes to its settings or the model's."""

    label: str
    objective: str
    printed: str | None = None
    """The key, in `printed`, of the paper's row that is shown beside this arm."""
    with_objective: dict[str, Any] | None = None
    with_model: dict[str, Any] | None = None
    model: str | None = None
    """The model to train, if it is not the one that the table's block names."""

    def on(self, model: str, data: str, with_data: dict[str, Any] | None = None) -> Setting:
        return Setting.of(
            self.model or model,
            data,
            self.objective,
            with_model=self.with_model,
            with_data=with_data,
            with_objective=self.with_objective,
        )


# The paper's L_VI is not the ELBO: for the NP it is the bound at α = 0. Both stand beside its figures.
ELBO = Arm("elbo", "elbo", "vi")
WEIGHTED = Arm("renyi, α = 0", "renyi", "vi", {"alpha": 0.0})
ML = Arm("ml", "ml", "ml")
RENYI = Arm("renyi, α = 0.7", "renyi", "rnp")
RENYI_ML = Arm("renyi-ml, α = 0.3", "renyi-ml", "rnp")
# The paper's Rényi TNP-D has noise that its baseline lacks, so this control tells the noise from α.
NOISY_ML = Arm("renyi-ml, α = 0", "renyi-ml", None, {"alpha": 0.0})

COMPARED = {
    "np": (ELBO, WEIGHTED, ML, RENYI),
    "anp": (ELBO, WEIGHTED, ML, RENYI),
    "banp": (ELBO, WEIGHTED, ML, RENYI_ML),
    "tnpd": (ML, NOISY_ML, RENYI_ML),
    "vnp": (ELBO, WEIGHTED, RENYI),
}
"""The arms of each model in Table 1. The first is the model's usual objective, and the last is the paper's."""
