"""The neural process with Bayesian aggregation."""

from typing import ClassVar

from renyinp.distributions import NeuralProcess
from renyinp.models.config import Floor
from renyinp.models.latent import LatentConfig, LatentProcess
from renyinp.models.np import BY_DOMAIN
from renyinp.nn.encoders import BayesianLatent
from renyinp.nn.features import feature_width
from renyinp.nn.heads import exp_gaussian


class BANP(LatentConfig):
    """BA-NP (Volpp et al. 2021): each point updates a Gaussian over z, and there is no deterministic path."""

    name: str = "banp"
    min_std: Floor = 1e-3

    default_objective: ClassVar = "renyi-ml"
    by_domain: ClassVar = BY_DOMAIN

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        features = feature_width(inputs, outputs)
        return LatentProcess(
            self,
            inputs,
            outputs,
            make_encoder=lambda: BayesianLatent(features, self.width, self.latent, self.encoder_depth),
            summary=None,
            head=exp_gaussian,
            scores_context=False,
        )
