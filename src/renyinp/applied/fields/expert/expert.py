"""A model of fields as an expert, which answers one field at a time, at every row that has all its inputs."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.fields.expert.gradients import differentiable
from renyinp.applied.fields.expert.places import Places
from renyinp.applied.fields.expert.process import Known, Process
from renyinp.applied.fields.expert.reading import ByTime, Encoder, field_name
from renyinp.applied.fields.expert.warnings import check_places
from renyinp.applied.inputs.grids.survey import digest_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Belief, Caveat, Claim, Covariance, Differentiable, Draws, Expert, Marginals
from renyinp.method.distributions import Gaussian
from renyinp.method.streams import stream_seed
from renyinp.training.data.units import Units

_PLACES_AT_ONCE = 2**16
_MISFIT = 3
_UNLIKE_TRAINING = (
    f"the values of {{}} are unlike those of training, so the intervals there are over {_MISFIT} times wider; "
    "check for typos, fill values such as -999, and other units"
)

StandIn = Callable[[Known, Places], Gaussian]


@dataclass(frozen=True)
class FieldExpert(Expert):
    encoder: Encoder
    processes: Sequence[Process]
    """A process for each latent value."""
    outline: np.ndarray
    """The inputs of some rows of training."""
    digests: frozenset[str] = frozenset()
    own: Observations | None = None
    """The rows of a single field that the model keeps. They are part of every context."""
    amounts: frozenset[int] = frozenset()
    stand_in: StandIn | None = None
    """A baseline that answers in the processes' place, from the values of each field alone."""
    affordable_paths = 500

    @property
    def units(self) -> Units:  # type: ignore[override]
        return self.encoder.units

    def takes_for_an_amount(self, output: int) -> bool:
        return output in self.amounts

    def claims(self, observations: Observations, split: Split) -> Claim:
        return Claim(split._replace(query=split.query[np.isfinite(observations.x[split.query]).all(1)]))

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        columns = self.encoder.columns
        memory = _Memory(self, observations)
        for place, (split, _) in enumerate(claims):
            context = ByTime(observations, columns, split.context)
            for time, rows in ByTime(observations, columns, split.query).fields.items():
                times = [time] if self.stand_in else context.informing(time)
                known = self.known(observations, np.concatenate([context.at(each) for each in times]))
                processes = memory.processes(split.series, times)
                # Sorted places make compact chunks, which need few patches. Nor do samples then depend on the order.
                rows = rows[np.lexsort(observations.x[rows].T[::-1])]
                name = (
                    None
                    if memory.is_the_only_field(split.series, time)
                    else field_name(observations, columns, split.series, time)
                )
                x = observations.x[rows]
                yield _FieldBelief(rows, np.full(len(rows), place), self, processes, known, x, split.series, name)

    def known(self, observations: Observations, rows: np.ndarray) -> list[Known]:
        own = [] if self.own is None else [(self.own, np.arange(len(self.own.x)))]
        return self.encoder.known(*own, (observations, rows))

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        asked = np.concatenate([np.zeros(0, int), *(claim.split.query for claim in claims)])
        is_blank = np.isnan(observations.y[asked]).any(1)
        check_places(self.encoder, self.outline, observations.x[observations.known], observations.x[asked[is_blank]])

    def differentiable(self, observations: Observations, seed: int) -> Differentiable:
        return differentiable(self.encoder, self.processes, self.known(observations, observations.known))


class _Memory:
    """Which of a table's fields the model has learned from. It goes by all of a field's values, hidden ones too."""

    def __init__(self, expert: FieldExpert, observations: Observations) -> None:
        self.expert = expert
        self.observations = observations
        by_series = observations.by_series(observations.known)
        self._fields = cache(lambda series: ByTime(observations, expert.encoder.columns, by_series[series]))
        self._is_seen = cache(self._has_a_digest)
        self._strengths = cache(self._strengths_if_seen)

    def processes(self, series: int, times: Sequence[float]) -> Sequence[Process]:
        """The processes as they would be had their training lacked these fields."""
        processes = self.expert.processes
        if self.expert.stand_in or not any(len(process.climate.stations) for process in processes):
            return processes
        by_field = [self._strengths(series, time) for time in times]
        return [process.forgetting(each[at] for each in by_field) for at, process in enumerate(processes)]

    def is_the_only_field(self, series: int, time: float) -> bool:
        return len(self.expert.digests) == 1 and self._is_seen(series, time)

    def _has_a_digest(self, series: int, time: float) -> bool:
        return digest_of(self.observations, self._fields(series).at(time)) in self.expert.digests

    def _strengths_if_seen(self, series: int, time: float) -> list[Tensor | None]:
        known = self.expert.encoder.known((self.observations, self._fields(series).at(time)))
        is_seen = self._is_seen(series, time)
        return [
            process.climate.strengths_if_seen(places, values.expected, is_seen)
            for process, (places, values) in zip(self.expert.processes, known, strict=True)
        ]


@dataclass
class _FieldBelief(Belief):
    rows: np.ndarray
    places: np.ndarray
    expert: FieldExpert
    processes: Sequence[Process]
    known: list[Known]
    x: np.ndarray
    series: int
    name: str | None
    """The field's name in warnings, or None if it is all that the model learned from."""

    @torch.no_grad()
    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        for at in self._chunks():
            asked = self.expert.encoder.places(self.x[at])
            if self.expert.stand_in:
                by_latent = [self.expert.stand_in(known, asked).map(torch.atleast_2d) for known in self.known]
                yield Marginals(at, _side_by_side(by_latent))
                continue
            found = [each.particles(known, each.locations(asked)) for each, known in self._latents()]
            is_wild = any(scales.max() > _MISFIT for _, scales in found)
            warnings = (Caveat(_UNLIKE_TRAINING, self.name),) if is_wild and self.name else ()
            yield Marginals(at, _side_by_side([each for each, _ in found]), warnings)

    @torch.no_grad()
    def paths(self, draws: Draws) -> Tensor:
        """Joint draws. The fields of one series share their waves, so that a draw is coherent in time too."""
        paths = torch.empty(draws.paths, len(self.rows), len(self.known), dtype=torch.float64)
        for at in self._chunks():
            asked = self.expert.encoder.places(self.x[at])
            for latent, (process, known) in enumerate(self._latents()):
                seed = stream_seed(stream_seed(draws.seed, "noise", self.series), "noise", latent)
                noise_seed = stream_seed(seed, "noise", zlib.crc32(self.x[at].tobytes())) if draws.noise else None
                paths[:, at, latent] = process.paths(known, process.locations(asked), draws.paths, seed, noise_seed)
        return paths

    @torch.no_grad()
    def covariances(self, latent: int, among: np.ndarray) -> list[Covariance]:
        process = self.processes[latent]
        asked = process.locations(self.expert.encoder.places(self.x))
        return [
            Covariance(*posterior.covariance(torch.from_numpy(among)), posterior.asked.noise_variance)
            for posterior in process.posteriors(self.known[latent], asked)
        ]

    def _latents(self) -> Iterator[tuple[Process, Known]]:
        return zip(self.processes, self.known, strict=True)

    def _chunks(self) -> list[np.ndarray]:
        return np.split(np.arange(len(self.rows)), range(_PLACES_AT_ONCE, len(self.rows), _PLACES_AT_ONCE))


def _side_by_side(by_latent: Sequence[Gaussian]) -> Gaussian:
    return Gaussian(*(torch.stack(parts, -1) for parts in zip(*by_latent, strict=True)))
