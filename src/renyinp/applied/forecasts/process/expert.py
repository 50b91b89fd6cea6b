"""The trained process as two experts: blended with the filters, and alone for a series too new for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.expert import Forecasting
from renyinp.applied.forecasts.filters.warnings import note_unknown_holidays
from renyinp.applied.forecasts.process.layout import Layout
from renyinp.applied.forecasts.process.process import RelatedProcess, least_known
from renyinp.applied.forecasts.process.quantile_grid import SCORES, QuantileGrid, grid_of, mixture_of, moved
from renyinp.applied.inputs.observations.lattice import TOLERANCE
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY
from renyinp.applied.jobs.expert import Belief, Claim, Draws, Expert, Marginals
from renyinp.applied.jobs.floors import heads_below_0
from renyinp.errors import notify
from renyinp.training.data.units import Units

_MOST_QUERIES = 1000
_SPLITS_AT_ONCE = 128
_LEAST_GAP = 0.6
"""The least gap between a new series' rows, in steps. Two business days lie 0.7 of a step apart."""


@dataclass(frozen=True)
class Blending(Expert):
    """The process blended with the filters, for series that have the step and the holidays of its training."""

    units: Units
    process: RelatedProcess
    filters: Forecasting
    needs_values = True

    def claims(self, observations: Observations, split: Split) -> Claim:
        claim = self.filters.claims(observations, split)
        layout = self.process.layout
        if not len(claim.split.query) or abs(claim.found.lattice.step.length / layout.step - 1) > TOLERANCE:
            return Claim.to_none_of(split)
        # The process reads an amount as a logarithm, which can't follow it through 0.
        falls = any(heads_below_0(observations, split.context, split.query, at) for at in range(len(layout.outputs)))
        return claim if _has_its_holidays(layout, observations) and not falls else Claim.to_none_of(split)

    def informed(self, observations: Observations, claims: Sequence[Claim]) -> Expert:
        return replace(self, filters=self.filters.informed(observations, claims))

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        for belief in self.filters.beliefs(observations, claims):
            places = belief.places[np.append(True, np.diff(belief.places) != 0)]
            splits = [claims[place].split for place in places]
            yield _RelatedBelief(belief.rows, belief.places, self.process, *_only(observations, splits), belief)

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        self.filters.warn_of_inputs(observations, claims)

    def warn_of_values(self, observations: Observations, claims: Sequence[Claim]) -> None:
        self.filters.warn_of_values(observations, claims)


@dataclass(frozen=True)
class Newcomers(Expert):
    """The process alone, which forecasts a new series from its labels, its inputs and any few values."""

    units: Units
    process: RelatedProcess
    start: float = -np.inf
    """A series that ends before this place on the axis is left to an expert that was trained on what came next."""
    forecasts_new_series = True

    def claims(self, observations: Observations, split: Split) -> Claim:
        layout = self.process.layout
        if least_known(observations, split) >= LEAST_HISTORY or not _has_its_holidays(layout, observations):
            return Claim.to_none_of(split)
        past = observations.axis[split.context]
        ahead = split.query[observations.axis[split.query] > past.max(initial=-np.inf)]
        if not 0 < len(ahead) <= _MOST_QUERIES:
            return Claim.to_none_of(split)
        times = np.unique(np.append(past, observations.axis[ahead]))
        is_on_its_step = len(times) == 1 or np.diff(times).min() >= _LEAST_GAP * layout.step
        is_recent = past.max(initial=times[0]) >= self.start
        return Claim(split._replace(query=ahead)) if is_on_its_step and is_recent else Claim.to_none_of(split)

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        for start in range(0, len(claims), _SPLITS_AT_ONCE):
            splits = [claim.split for claim in claims[start : start + _SPLITS_AT_ONCE]]
            places = np.repeat(start + np.arange(len(splits)), [len(split.query) for split in splits])
            rows = np.concatenate([split.query for split in splits])
            yield _RelatedBelief(rows, places, self.process, *_only(observations, splits), None)

    def takes_for_an_amount(self, output: int) -> bool:
        return self.process.layout.are_amounts[output]

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        note_unknown_holidays(observations, claims)
        layout = self.process.layout
        splits = [claim.split for claim in claims]
        if novel := [split.series for split in splits if layout.novelty(observations, split.query).any()]:
            notify(f"an input of {observations.listed(np.array(novel))} is blank or past the range of training")
        if strange := [split.series for split in splits if layout.has_a_new_label(observations.names[split.series])]:
            notify(
                f"training lacked a label of {observations.listed(np.array(strange))}, so expect large errors at first"
            )
        if empty := [split.series for split in splits if not len(split.context)]:
            notify(f"the forecasts of {observations.listed(np.array(empty))} rest on labels alone, with no known value")


@dataclass
class _RelatedBelief(Belief):
    rows: np.ndarray
    places: np.ndarray
    process: RelatedProcess
    observations: Observations
    splits: list[Split]
    filters: Belief | None

    def marginals(self, particles: int | None, seed: int) -> Iterator[Marginals]:
        yield Marginals(np.arange(len(self.rows)), mixture_of(self._grid).map(lambda part: part[:, None]))

    def paths(self, draws: Draws) -> Tensor:
        """Sample paths, with the dependence of the filters' paths where there are any, and else of the process's."""
        if self.filters is not None and self._of_filters is not None:
            return moved(self.filters.paths(draws), self._of_filters, self._grid)
        scores = torch.cat([self.process.normal_scores(self.observations, each, draws) for each in self.splits], 1)
        return moved(scores, SCORES[:, None, None].expand_as(self._grid), self._grid)

    @cached_property
    def _of_filters(self) -> QuantileGrid | None:
        return grid_of_belief(self.filters) if self.filters else None

    @cached_property
    def _grid(self) -> QuantileGrid:
        return self.process.blended(self.process.forecast(self.observations, self.splits), self._of_filters)


def grid_of_belief(filters: Belief) -> QuantileGrid:
    """The quantiles of the filters' belief, which comes in one piece, with one particle."""
    (piece,) = filters.marginals(None, 0)
    return grid_of(piece.likelihood.map(lambda part: part[:, 0]))  # type: ignore[arg-type]


def _only(observations: Observations, splits: Sequence[Split]) -> tuple[Observations, list[Split]]:
    """The splits with just their own rows, since a belief may be sent to a worker."""
    rows = np.unique(np.concatenate([part for split in splits for part in (split.context, split.query)]))
    renumbered = [
        split._replace(context=rows.searchsorted(split.context), query=rows.searchsorted(split.query))
        for split in splits
    ]
    return observations.select(rows), renumbered


def _has_its_holidays(layout: Layout, observations: Observations) -> bool:
    holidays = observations.holidays
    return (layout.holidays, layout.flags) == ((holidays.place, holidays.count) if holidays else (None, 0))
