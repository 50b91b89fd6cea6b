"""The Gaussian process of a field: a sum of terms, each a low-rank covariance times a Matérn correlation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from renyinp.applied.fields.expert.climate import Climate, Locations
from renyinp.applied.gp.matern import distances, matern
from renyinp.applied.gp.propagation import ROUNDS, Conditioned
from renyinp.method.distributions.intervals import Intervals

FREEDOM = 8.0
"""A field has a scale of its own, as in a Student-t process with this many degrees of freedom."""
_LEAST_NOISE = 1e-3
_LEAST_LENGTH = 1e-4
_LEAST_DECAY = 1e-3
_FIRST_SIZES = {
    "smooth": 0.7,
    "rough": 0.3,
    "level": 0.5,
    "drift": 0.2,
    "bends": 0.1,
    "noise": 0.15,
    "near_patterns": 0.5,
    "patterns": 0.3,
    "new_usual": 0.7,
    "new_patterns": 0.3,
    "new_noise": 0.5,
}
_FIRST_LENGTHS = {"smooth": 1.0, "rough": 0.25, "near_patterns": 1.0, "new": 0.1}
_ROUGH_SIZES = {"smooth": 0.1, "rough": 1.5, "level": 2.0, "drift": 2.0}
_LOCAL_SIZES = {"drift": 0.02, "bends": 0.003}
_PRIOR_STD = 1.5
_MOST_BENT = 8
_ANISOTROPY_UNIT = 0.25
"""The scale of the anisotropy. All changes share a prior, so a strong one is less likely than a long length."""


class Term(NamedTuple):
    """Two sites' covariance is the product of their loadings, faded by their distance and by the time between them."""

    loadings: Float[Tensor, "sites rank"]
    coordinates: Float[Tensor, "sites axes"] | None
    """The sites' coordinates in length scales, or None if distance doesn't matter."""
    smoothness: float
    clock: Float[Tensor, " sites"] | None
    """The sites' times, in units of the term's time of decay."""


class Prior(NamedTuple):
    """The prior of new observations at some sites."""

    mean: Tensor
    noise_variance: Tensor
    terms: list[Term]

    @property
    def variance(self) -> Tensor:
        return self.noise_variance + sum(term.loadings.square().sum(-1) for term in self.terms)

    def covariance(self, other: "Prior") -> Tensor:
        """The covariance with the sites of another prior, without the noise."""
        parts = []
        for own, others in zip(self.terms, other.terms, strict=True):
            part = own.loadings @ others.loadings.mT
            if own.coordinates is not None and others.coordinates is not None:
                part = part * matern(distances(own.coordinates, others.coordinates), own.smoothness)
            if own.clock is not None and others.clock is not None:
                part = part * (-(own.clock[:, None] - others.clock).abs()).exp()
            parts.append(part)
        return sum(parts[1:], parts[0])

    def given(self, values: Intervals, rounds: int = ROUNDS) -> Conditioned:
        covariance = self.covariance(self)
        if values.is_exact.all():
            return Conditioned.on_values(values.low, values.mask, self.mean, covariance, self.noise_variance)
        return Conditioned.on_intervals(values, self.mean, covariance, self.noise_variance, rounds)

    def select(self, rows: Tensor | slice) -> "Prior":
        terms = [Term(*(part[rows] if isinstance(part, Tensor) else part for part in term)) for term in self.terms]  # type: ignore[arg-type]
        return Prior(self.mean[rows], self.noise_variance[rows], terms)


class Kernel(nn.Module):
    """A level, a drift, a smooth and a rough Matérn field, and noise; all but the drift as large as the site's spread.

    With a climate, the covariance of the training fields joins them, both whole and cut off with distance, which
    removes its chance links between far places. At a new place, a last term stands for what the climate can't know.
    """

    first_lengths: Tensor
    least_lengths: Tensor

    def __init__(self, axes: int, covariates: int, has_time: bool, climate: Climate) -> None:
        super().__init__()
        self.has_time = has_time
        self.typical_log_spread = climate.typical_log_spread
        # Beside space a covariate starts by mattering little. In an experiment, the inputs share a length between them.
        by_covariate = 8.0 if axes else 2 * math.sqrt(covariates)
        lengths = [[each, *[by_covariate * each**0.5] * covariates] for each in _FIRST_LENGTHS.values()]
        self.register_buffer("first_lengths", torch.tensor(lengths, dtype=torch.float64).log(), persistent=False)
        self.register_buffer("least_lengths", torch.full_like(self.first_lengths, _LEAST_LENGTH), persistent=False)
        # Held-out stations lie too far apart to show it, but what is unknown between stations varies about as they do.
        self.least_lengths[list(_FIRST_LENGTHS).index("new"), 0] += climate.spacing / 2
        shapes = {
            "sizes": (len(_FIRST_SIZES),),
            "lengths": self.first_lengths.shape,
            "slopes": (covariates,),
            "decays": (len(_FIRST_LENGTHS) + 1,),
            "evenness": (),
            "grain": (axes, axes),
        }
        # Each parameter is the change from its first guess, on a log scale where it must be positive.
        self.changes = nn.ParameterDict({name: torch.zeros(each, dtype=torch.float64) for name, each in shapes.items()})

    def forward(self, sites: Locations) -> Prior:
        position, covariates, time = sites.places
        size = {
            name: first * change.exp()
            for (name, first), change in zip(_FIRST_SIZES.items(), self.changes["sizes"], strict=True)
        }
        typical = math.exp(self.typical_log_spread)
        spread = (
            typical
            * ((1 + self.changes["evenness"]).sigmoid() * (sites.log_spread - self.typical_log_spread)).exp()[:, None]
        )
        lengths = self.least_lengths + (self.first_lengths + self.changes["lengths"]).exp()
        clocks = [time * (_LEAST_DECAY + each.exp()) if self.has_time else None for each in self.changes["decays"]]

        isotropic = position @ self._anisotropy()

        def term(name: str, loadings: Tensor, smoothness: float) -> Term:
            at = list(_FIRST_LENGTHS).index(name)
            coordinates = torch.cat([isotropic / lengths[at, 0], covariates / lengths[at, 1:]], -1)
            return Term(loadings, coordinates, smoothness, clocks[at])

        everywhere = [size["level"] * spread, size["drift"] * typical * torch.cat([position, covariates], -1)]
        if not position.shape[1] and covariates.shape[1] <= _MOST_BENT:
            everywhere.append(size["bends"] * (covariates[:, :, None] * covariates[:, None]).flatten(1))
        terms = [term("smooth", size["smooth"] * spread, 2.5), term("rough", size["rough"] * spread, 1.5)]
        noise_variance = ((_LEAST_NOISE + size["noise"]) * spread[:, 0]).square()
        if sites.patterns.shape[1]:
            unknown = sites.unknown @ torch.stack([size["new_usual"], size["new_patterns"]]).square()
            everywhere.append(size["patterns"] * sites.patterns)
            terms.append(term("near_patterns", size["near_patterns"] * sites.patterns, 2.5))
            terms.append(term("new", (unknown[:, None] + 1e-30).sqrt(), 1.5))
            noise_variance = noise_variance + size["new_noise"].square() * unknown
        terms.append(Term(torch.cat(everywhere, -1), None, 0.0, clocks[-1]))
        return Prior(sites.usual + sites.unusual_covariates @ self.changes["slopes"], noise_variance, terms)

    def _anisotropy(self) -> Tensor:
        """A map of space that keeps areas, under which a field that is drawn out along a valley is round."""
        change = self.changes["grain"]
        symmetric = _ANISOTROPY_UNIT * (change + change.T) / 2
        identity = torch.eye(len(change), dtype=change.dtype, device=change.device)
        return torch.linalg.matrix_exp(symmetric - symmetric.trace() / max(1, len(change)) * identity)

    @torch.no_grad()
    def start_rough(self) -> None:
        """Start as kriging would: with a free drift, and one rough field that reaches far."""
        self._start_at(_ROUGH_SIZES)
        self.changes["lengths"][list(_FIRST_LENGTHS).index("rough"), 0] = -math.log(_FIRST_LENGTHS["rough"])

    @torch.no_grad()
    def start_local(self) -> None:
        """Start with hardly any trend, since one would send a search for the best run to the corners of its space."""
        self._start_at(_LOCAL_SIZES)
        self.changes["lengths"][list(_FIRST_LENGTHS).index("smooth")] = -math.log(2) / 2

    def _start_at(self, sizes: dict[str, float]) -> None:
        for name, size in sizes.items():
            self.changes["sizes"][list(_FIRST_SIZES).index(name)] = math.log(size / _FIRST_SIZES[name])

    def log_prior(self, start: Sequence[Tensor]) -> Tensor:
        """The log of a Gaussian prior about the parameters' `start`. It matters only with a few dozen values."""
        changes = [(each - first).flatten() for each, first in zip(self.parameters(), start, strict=True)]
        return -torch.cat(changes).square().sum() / (2 * _PRIOR_STD**2)
