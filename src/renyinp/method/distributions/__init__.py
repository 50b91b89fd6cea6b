"""What a model takes and returns: noise, weighted particles, and the predictive distribution over them.

Start with `process`, the interface of every model, and then `particles` and `predictive`. The other files hold
likelihoods, and the distributions of outputs that are skewed, bounded, discrete or censored.
"""

from renyinp.method.distributions.gaussian import Gaussian
from renyinp.method.distributions.low_rank import LowRankGaussian
from renyinp.method.distributions.mixture import Likelihood, Mixture
from renyinp.method.distributions.noise import Noise
from renyinp.method.distributions.particles import Factors, Latent, Particles
from renyinp.method.distributions.predictive import Predictive
from renyinp.method.distributions.process import NeuralProcess
from renyinp.method.distributions.warp import Warp, WarpedPredictive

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
