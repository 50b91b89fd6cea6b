"""A model, an objective and a source of tasks of your own. Defining each class registers its name."""

import torch
from torch import nn

from renyinp import renyi_bound
from renyinp.extend import (
    DataConfig,
    Factors,
    Gaussian,
    ModelConfig,
    NeuralProcess,
    Noise,
    Objective,
    Points,
    TaskSource,
)


class Linear(ModelConfig):
    """y is linear in z, through features of x that are learned."""

    name: str = "linear"
    features: int = 16

    def build(self, inputs, outputs):
        return LinearProcess(inputs, outputs, self.features)


class LinearProcess(NeuralProcess):
    has_posterior = True

    def __init__(self, inputs, outputs, features):
        super().__init__()
        self.noise = Noise(features)
        self.embed = nn.Sequential(nn.Linear(inputs + outputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.latent = nn.Linear(64, 2 * features)
        self.basis = nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, outputs * features))
        self.log_std = nn.Parameter(torch.zeros(outputs))

    def factors(self, context, query, guide):
        basis = self.basis(query.x).unflatten(-1, (len(self.log_std), -1))

        def decode(z):
            mean = torch.einsum("tnof,ktf->ktno", basis, z)
            return Gaussian(mean, self.log_std.exp().expand_as(mean))

        posterior = None if guide is None else self.encode(context.join(guide))
        return Factors(self.encode(context), posterior, decode)

    def encode(self, points):
        x, y, _ = points.cleaned()
        weights = points.present / points.present.sum(-1, keepdim=True).clamp(min=1)
        mean, spread = self.latent((self.embed(torch.cat([x, y], -1)) * weights[..., None]).sum(-2)).chunk(2, -1)
        return Gaussian(mean, 0.05 + spread.sigmoid())


class Tempered(Objective):
    """The Rényi bound with a weight on the log-ratio of prior and posterior."""

    name: str = "tempered"
    beta: float = 0.5

    def reduce(self, particles, scored, alpha):
        log_weights = particles.joint_log_likelihood(scored) + self.beta * particles.log_ratio
        return -renyi_bound(log_weights, alpha) / scored.present.sum(-1).clamp(min=1)


class Sines(DataConfig):
    """Sine waves of random amplitude and phase."""

    name: str = "sines"

    def open(self, split, data_dir):
        return SineSource(self.sizes)


class SineSource(TaskSource):
    def __init__(self, sizes):
        self.sizes = sizes

    def sample(self, count, generator):
        def uniform(points):
            return torch.rand(count, points, 1, generator=generator, device=generator.device)

        x = 4 * uniform(self.sizes.max_points) - 2
        y = (0.5 + uniform(1)) * torch.sin(2 * x + 2 * torch.pi * uniform(1))
        available = torch.full((count,), self.sizes.max_points, device=generator.device)
        points = Points(x, y, torch.ones_like(y, dtype=torch.bool))
        return self.sizes.split(points, *self.sizes.draw(available, generator))
