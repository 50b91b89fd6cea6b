"""What a model takes and returns: noise, weighted particles, and the mixture over them."""

from renyinp.distributions.gaussian import Gaussian
from renyinp.distributions.low_rank import LowRankGaussian
from renyinp.distributions.mixture import Likelihood, Mixture
from renyinp.distributions.noise import Noise
from renyinp.distributions.particles import Factors, Latent, Particles
from renyinp.distributions.predictive import Predictive
from renyinp.distributions.process import NeuralProcess
from renyinp.distributions.warp import Warp, WarpedPredictive

__all__ = [
    "Factors",
    "Gaussian",
    "Latent",
    "Likelihood",
    "LowRankGaussian",
    "Mixture",
    "NeuralProcess",
    "Noise",
    "Particles",
    "Predictive",
    "Warp",
    "WarpedPredictive",
]
