"""The neural process with Bayesian aggregation."""

from typing import ClassVar

from renyinp.method.distributions import NeuralProcess
from renyinp.method.layers.encoders import BayesianLatent
from renyinp.method.layers.features import feature_width
from renyinp.method.layers.heads import exp_gaussian
from renyinp.method.models.config import Floor
from renyinp.method.models.latent import LatentConfig, LatentProcess
from renyinp.method.models.np import BY_DOMAIN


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
