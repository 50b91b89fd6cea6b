"""The convolutional neural processes: conditional, Gaussian and latent."""

import math
from functools import partial
from operator import itemgetter
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from renyinp.errors import InputError
from renyinp.method.distributions import Factors, Gaussian, LowRankGaussian, NeuralProcess, Noise, Particles
from renyinp.method.distributions.mixture import joined
from renyinp.method.layers.heads import softplus_gaussian
from renyinp.method.layers.lattice import CHANNELS_AN_OUTPUT, MAX_CELLS, GridWindow, InnerGrid
from renyinp.method.layers.mlp import mlp
from renyinp.method.layers.unet import UNet
from renyinp.method.models.config import TABLE_FLOOR, Floor, ModelConfig, Width
from renyinp.method.tasks import Points, Query

_FOR_IMAGES = {"extent": 2.4, "density": 13.0, "levels": 4}
_DENSITIES = {1: 32.0, 2: 6.0}
_CELLS_AT_ONCE = 2**16
_COARSE_LEVEL = 2
"""The U-Net level of the ConvNP's latent grid. Its cells are 2² times as wide, which makes each particle cheap."""


class ConvConfig(ModelConfig):
    """The settings that the ConvCNP, the ConvGNP and the ConvNP share. These models take one or two inputs."""

    width: Width = 64
    levels: Annotated[int, Field(ge=1, le=12)] = 5
    """The levels of the U-Net. Each halves the grid, and so doubles the receptive field."""
    extent: Annotated[float, Field(gt=0)] = 5.0
    """The grid's length along each input. A task's inputs should span a little less."""
    density: Annotated[float, Field(ge=0)] = 0.0
    """The cells to a unit of input. 0 means 32 for one input, and 6 for two."""
    min_std: Floor = 0.01

    default_objective: ClassVar = "ml"
    default_training: ClassVar[dict[str, Any]] = {"learning_rate": 2e-3, "clip_norm": 1.0}
    by_domain: ClassVar = {
        "table": {"width": 32, "levels": 4, "extent": 6.0, "min_std": TABLE_FLOOR},
        "digits": _FOR_IMAGES,
        "colour": _FOR_IMAGES,
    }

    def window(self, inputs: int) -> GridWindow:
        if inputs not in _DENSITIES:
            raise InputError(f"{self.name} takes one or two inputs, not {inputs}; a category counts once a level")
        window = GridWindow(self.extent, self.density or _DENSITIES[inputs], 2 ** (self.levels - 1))
        if window.side**inputs > MAX_CELLS:
            raise InputError(f"the grid of {self.name} may have {MAX_CELLS:,} cells; lower its extent or density")
        return window


class ConvCNP(ConvConfig):
    """The convolutional conditional neural process (Gordon et al. 2020), whose targets are independent."""

    name: str = "convcnp"

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return ConvConditional(self, inputs, outputs)


class ConvGNP(ConvConfig):
    """The convolutional Gaussian neural process (Markou et al. 2022), with a low-rank covariance over all targets."""

    name: str = "convgnp"
    waves: Width = 16
    """The number of sinusoids in the covariance, which is half its rank."""

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return ConvGaussian(self, inputs, outputs)


class ConvNP(ConvConfig):
    """The convolutional neural process (Foong et al. 2020), whose latent variable is a function on a grid."""

    name: str = "convnp"
    latent: Width = 8
    """The channels of the latent function."""

    default_objective: ClassVar = "renyi"

    @model_validator(mode="after")
    def _check(self) -> "ConvNP":
        if self.levels < 2:
            raise InputError("convnp needs at least 2 levels")
        return self

    def build(self, inputs: int, outputs: int) -> NeuralProcess:
        return ConvLatent(self, inputs, outputs)


class _Convolutional(NeuralProcess):
    """The context is spread on a grid, a U-Net runs over that, and a small head reads it at each query."""

    def __init__(self, config: ConvConfig, inputs: int, outputs: int, per_output: int = 2) -> None:
        super().__init__()
        self.window = config.window(inputs)
        self.min_std = config.min_std
        self.unet = UNet(inputs, CHANNELS_AN_OUTPUT * outputs, config.width, config.levels)
        self.head = mlp(self.unet.outputs, config.width, per_output * outputs, 2)

    def lattice(self, context: Points, query: Query) -> InnerGrid:
        return self.window.over(context, query, may_grow=not self.training)

    def raw_answer(self, context: Points, query: Query) -> Tensor:
        lattice = self.lattice(context, query)
        return self.head(lattice.read(self.unet(lattice.spread(context))[0], query))

    def forward(self, context: Points, query: Query, noise: Tensor, guide: Points | None = None) -> Particles:
        """Every task needs a whole grid, however few its points, so outside training a few tasks run at a time."""
        size = max(1, _CELLS_AT_ONCE // (self.window.side ** query.x.shape[-1] * math.ceil(len(noise) / 4)))
        if self.training or len(query.x) <= size:
            return self.particles(context, query, noise, guide)
        parts = []
        noise = noise.expand(-1, len(query.x), -1, -1)
        for rows in (slice(start, start + size) for start in range(0, len(query.x), size)):
            some = itemgetter(rows)
            asked = Query(query.x[rows], query.mask[rows])
            parts.append(self.particles(context.map(some), asked, noise[:, rows], guide and guide.map(some)))
        likelihoods: list[Any] = [part.likelihood for part in parts]
        return Particles(joined(likelihoods, -3), torch.cat([part.log_ratio for part in parts], 1))

    def particles(self, context: Points, query: Query, noise: Tensor, guide: Points | None) -> Particles:
        raise NotImplementedError


class ConvConditional(_Convolutional):
    """The ConvCNP's network: an independent Gaussian at each query."""

    def particles(self, context: Points, query: Query, noise: Tensor, guide: Points | None) -> Particles:
        return Particles.from_prior(softplus_gaussian(self.raw_answer(context, query), self.min_std))


class ConvGaussian(_Convolutional):
    """The ConvGNP's network. It gives the c_r of the covariance Re Σ_r c_r(x) conj(c_r(x′)) exp(i ω_r·(x − x′)).

    Far from any data a convolution is constant, so it could not give the prior's covariance by itself. The waves do,
    and they keep the model translation equivariant.
    """

    def __init__(self, config: ConvGNP, inputs: int, outputs: int) -> None:
        super().__init__(config, inputs, outputs, 2 + 2 * config.waves)
        self.outputs = outputs
        # The frequencies fill a line or a half disc, about as densely as the grid's length can resolve them.
        place = torch.arange(config.waves) + 0.5
        turn = math.pi * place * (5**0.5 - 1) / 2
        directions = torch.stack([turn.cos(), turn.sin()]) if inputs == 2 else torch.ones(1, config.waves)
        self.frequencies = nn.Parameter(directions * place ** (1 / inputs) * 4 / config.extent)

    def particles(self, context: Points, query: Query, noise: Tensor, guide: Points | None) -> Particles:
        raw = self.raw_answer(context, query)
        mean, spread = softplus_gaussian(raw[..., : 2 * self.outputs], self.min_std)
        real, imaginary = raw[..., 2 * self.outputs :].unflatten(-1, (2, self.outputs, -1)).unbind(-3)
        phase = (query.x.where(query.mask[..., None], 0) @ self.frequencies)[:, :, None]
        cos = phase.cos()
        sin = phase.sin()
        loadings = torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], -1)
        return Particles.from_prior(LowRankGaussian(mean, spread, loadings.movedim(-1, 0)))


class ConvLatent(_Convolutional):
    """The ConvNP's network. One U-Net gives the prior and the posterior, and a second decodes each draw of z."""

    has_posterior = gaussian_factors = True

    def __init__(self, config: ConvNP, inputs: int, outputs: int) -> None:
        super().__init__(config, inputs, outputs)
        self.level = min(_COARSE_LEVEL, config.levels - 1)
        self.channels = config.latent
        self.noise = Noise(config.latent * (self.window.side >> self.level) ** inputs)
        self.to_latent = nn.Conv2d(config.width, 2 * config.latent, 1)
        self.decoder = UNet(inputs, config.latent, config.width, config.levels - self.level)

    def particles(self, context: Points, query: Query, noise: Tensor, guide: Points | None) -> Particles:
        factors = self.factors(context, query, guide)
        assert isinstance(factors.prior, Gaussian)
        # A grid that has grown takes the noise again, one place further on each time, so that no part repeats.
        place = torch.arange(factors.prior.mean.shape[-1], device=noise.device)
        return factors.particles(noise[..., (place + place // self.noise.width) % self.noise.width])

    def factors(self, context: Points, query: Query, guide: Points | None) -> Factors:
        lattice = self.lattice(context, query)
        tasks = len(query.x)
        seen = [context] if guide is None else [context, context.join(guide)]
        levels = self.unet(torch.cat([lattice.spread(points) for points in seen]))
        mean, spread = (part.flatten(1) for part in self.to_latent(levels[self.level]).permute(0, 2, 3, 1).chunk(2, -1))
        latent = Gaussian(mean, 0.01 + spread.sigmoid())
        posterior = None if guide is None else latent.map(lambda part: part[tasks:])
        deterministic = lattice.read(levels[0][:tasks], query)
        decode = partial(self._decode, lattice.coarsened(2**self.level), query, deterministic)
        return Factors(latent.map(lambda part: part[:tasks]), posterior, decode)

    def _decode(self, lattice: InnerGrid, query: Query, deterministic: Tensor, z: Tensor) -> Gaussian:
        grids = z.reshape(-1, *lattice.shape, self.channels).permute(0, 3, 1, 2)
        return softplus_gaussian(self.head(deterministic + lattice.read(self.decoder(grids)[0], query)), self.min_std)
