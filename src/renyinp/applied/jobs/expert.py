"""What an expert must do. `tests/applied/jobs/test_expert_contract.py` holds each one to every job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.method.distributions import Likelihood
from renyinp.training.data.units import Units


class Claim(NamedTuple):
    split: Split
    """The split, with only the queries that the expert will answer."""
    found: Any = None
    """Anything that the expert worked out in deciding, such as the series' step, kept for its beliefs."""

    @classmethod
    def to_none_of(cls, split: Split) -> "Claim":
        return cls(split._replace(query=split.query[:0]))


class Caveat(NamedTuple):
    """A warning about one series or output. Warnings with the same sentence are given as one note."""

    sentence: str
    """The warning's text, with `{}` where the names go."""
    name: str


class Marginals(NamedTuple):
    at: np.ndarray
    """Which of a belief's rows these are about."""
    likelihood: Likelihood
    """The rows' distributions, as [particles, rows, latents]."""
    caveats: tuple[Caveat, ...] = ()


class Draws(NamedTuple):
    """The sample paths that are wanted."""

    paths: int = 0
    seed: int = 0
    noise: bool = True
    """Whether the paths are of new measurements, with noise, or of the underlying signal."""
    coarse: bool = False
    """Whether only the relations between rows that lie far apart matter, which may be several times quicker."""


class Covariance(NamedTuple):
    """The covariance of one latent value under one particle. `variances` and `across` leave the noise out."""

    variances: Tensor
    across: Tensor
    """The covariance of every row with each of the rows that were asked about."""
    noise_variances: Tensor


class Belief(ABC):
    """What an expert believes of some queries. Its values are latent, and in the expert's own units."""

    rows: np.ndarray
    places: np.ndarray
    """The index of the claim that each of `rows` belongs to."""

    @abstractmethod
    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        """The marginal distribution of each row, in pieces that keep memory flat."""

    @abstractmethod
    def paths(self, draws: Draws) -> Tensor:
        """Coherent draws, as [paths, rows, latents]."""

    def covariances(self, latent: int, among: np.ndarray) -> list[Covariance]:
        """A covariance for each particle, or none if the belief has no closed form. `among` are indices into `rows`."""
        return []


Differentiable = Callable[[Tensor], tuple[Likelihood, Tensor]]
"""A map from [batch, q, inputs] to their marginals, and a root of their correlations as [batch, latents, q, q]."""


class Expert(ABC):
    units: Units
    """How the expert's latent values become outputs."""
    needs_values: bool = False
    """Whether the expert takes each series' units from the known values, and so can say nothing without any."""
    forecasts_new_series: bool = False
    """Whether the expert can forecast a series that has no value at all, at any date."""
    affordable_paths: int = 1000
    """How many paths the expert draws where many are wanted, as for a total. Each is then used several times."""
    travels: bool = True
    """Whether the expert's beliefs may be sent to the workers of a cluster."""

    def claims(self, observations: Observations, split: Split) -> Claim:
        return Claim(split)

    def informed(self, observations: Observations, claims: Sequence[Claim]) -> "Expert":
        """The expert, with whatever it learns from all its claims together, before they are shared out."""
        return self

    @abstractmethod
    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        """Beliefs about all the claimed queries, in batches of bounded size. No query's own value may inform them."""

    def takes_for_an_amount(self, output: int) -> bool:
        """Whether an output that has never been negative in a series is kept from going below 0 there."""
        return self.needs_values

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:  # noqa: B027
        """Refuse inputs that can't be right, and name those at which the expert may be wrong."""

    def warn_of_values(self, observations: Observations, claims: Sequence[Claim]) -> None:  # noqa: B027
        """Refuse known values that can't be right, and name the series for which the expert may be wrong."""

    def differentiable(self, observations: Observations, seed: int) -> Differentiable:
        """The belief about one series as a function of the inputs. A panel's last expert must have one."""
        raise NotImplementedError
