"""Some experts in order. The first that claims a row answers it, and the panel reads its belief as outputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Belief, Caveat, Claim, Draws, Expert, Marginals
from renyinp.applied.jobs.floors import (
    CHANCE_OF_A_FLOOR,
    HEADS_BELOW_0,
    is_an_amount,
    perhaps_floored,
    tolerances_of_the_floor,
)
from renyinp.errors import InputError, notify
from renyinp.method.distributions import Predictive, Warp
from renyinp.training.data.units import Bounds, Units


class Route(NamedTuple):
    """One expert's share of some splits."""

    expert: Expert
    claims: list[Claim]
    places: list[int]
    """The index of the split that each claim belongs to."""


class Piece(NamedTuple):
    """The distribution at some rows of a prediction, as [rows, outputs]."""

    at: np.ndarray
    predictive: Predictive
    caveats: tuple[Caveat, ...]


@dataclass(frozen=True)
class Prediction:
    """A belief, with all that it takes to read it in the user's terms."""

    belief: Belief
    units: Units
    places: np.ndarray
    """The index of the split that each of the belief's rows belongs to."""
    x: np.ndarray
    ends: np.ndarray | None
    """Each row's floors and ceilings, as [2, rows, latents], where they aren't just those of the units."""
    is_answered: np.ndarray
    """Which values have an answer, as [rows, outputs]."""
    tolerances: np.ndarray
    """How much of a belief may lie below a guessed floor before that is uncertain, or ∞, as [rows, latents]."""
    names: tuple[str, ...]
    """The outputs' names."""

    @property
    def rows(self) -> np.ndarray:
        return self.belief.rows

    def to_judge(self, y: np.ndarray) -> "Prediction":
        """The prediction to score the rows' own values by, in which one below a guessed floor is not impossible."""
        is_below = np.pad(y < 0, [(0, 0), (0, self.tolerances.shape[1] - y.shape[1])])
        return replace(self, tolerances=np.where(is_below & np.isfinite(self.tolerances), -1, self.tolerances))

    def marginals(self, particles: int | None, seed: int) -> Iterator[Piece]:
        for (at, likelihood, caveats), warp in self.latent_marginals(particles, seed):
            yield Piece(at, self.units.predictive(likelihood, torch.from_numpy(self.x[at]), warp), caveats)

    def latent_marginals(self, particles: int | None, seed: int) -> Iterator[tuple[Marginals, Warp | None]]:
        """Each piece of the marginals, with its warp. An uncertain floor holds only with some chance."""
        for piece in self.belief.marginals(particles, seed):
            warp = self.warp(piece.at)
            if warp is not None and (self.tolerances[piece.at] < 1).any():
                floor = warp.standardise(warp.floor)
                is_uncertain = Predictive(piece.likelihood).cdf(floor) > torch.from_numpy(self.tolerances[piece.at])
                if is_uncertain.any():
                    caveats = (Caveat(HEADS_BELOW_0, self.names[at]) for at in np.flatnonzero(is_uncertain.any(0)))
                    likelihood = perhaps_floored(piece.likelihood, floor.where(is_uncertain, torch.nan))
                    piece = Marginals(piece.at, likelihood, (*piece.caveats, *caveats))
                    warp = warp._replace(floor=warp.floor.where(~is_uncertain, -torch.inf))
            yield piece, warp

    def paths(self, draws: Draws) -> np.ndarray:
        """Sample paths, as [paths, rows, outputs]."""
        paths = self.belief.paths(draws)
        warp = self.warp()
        if warp is not None and ((paths < warp.standardise(warp.floor)).any(0).numpy() & (self.tolerances < 1)).any():
            floors = warp.floor.repeat(len(paths), 1, 1)
            for piece, own in self.latent_marginals(None, draws.seed):
                floors[round(CHANCE_OF_A_FLOOR * len(paths)) :, piece.at] = (own or warp).floor
            warp = warp._replace(floor=floors)
        return self.units.observed(paths, torch.from_numpy(self.x), warp).numpy()

    def warp(self, at: np.ndarray | slice = slice(None)) -> Warp | None:
        return None if self.ends is None else bounded(self.units, self.ends[:, at])


@dataclass(frozen=True)
class Panel:
    experts: tuple[Expert, ...]
    bounds: tuple[Bounds, ...] = ()
    """The user's bounds for each output. A floor of −∞ says that the output may turn negative."""

    @property
    def needs_values(self) -> bool:
        """Whether some questions about a series with no values go unanswered."""
        return self.experts[-1].needs_values

    @property
    def forecasts_new_series(self) -> bool:
        return any(expert.forecasts_new_series for expert in self.experts)

    def routes(self, observations: Observations, splits: Sequence[Split]) -> list[Route]:
        """Each expert's share of the splits. A row that no expert claims stays blank."""
        routes = [Route(expert, [], []) for expert in self.experts]
        for place, split in enumerate(splits):
            for route in routes:
                if not len(split.query):
                    break
                claim = route.expert.claims(observations, split)
                if claimed := len(claim.split.query):
                    route.claims.append(claim)
                    route.places.append(place)
                    is_whole = claimed == len(split.query)
                    left = split.query[:0] if is_whole else split.query[~np.isin(split.query, claim.split.query)]
                    split = split._replace(query=left)
        return [route._replace(expert=route.expert.informed(observations, route.claims)) for route in routes]

    def predictions(self, observations: Observations, route: Route) -> Iterator[Prediction]:
        expert = route.expert
        if not route.claims:
            return
        least = least_values(observations, [claim.split for claim in route.claims])
        ends = self.ends(expert, least)
        is_answered = ~np.isnan(least) | (not expert.needs_values)
        tolerances = self._tolerances(observations, route)
        places = np.array(route.places)
        for belief in expert.beliefs(observations, route.claims):
            own = belief.places
            own_ends = None if ends is None else ends[:, own]
            x = observations.x[belief.rows]
            yield Prediction(
                belief, expert.units, places[own], x, own_ends, is_answered[own], tolerances[own], observations.schema.y
            )

    def _tolerances(self, observations: Observations, route: Route) -> np.ndarray:
        """`Prediction.tolerances` for each claim. The floor of a count is no guess."""
        splits = [claim.split for claim in route.claims]
        tolerances = np.full((len(splits), len(route.expert.units.y.shift)), np.inf)
        for at, output in enumerate(observations.schema.outputs):
            if output.kind == "real" and self.assumes_a_floor(route.expert, at):
                tolerances[:, at] = tolerances_of_the_floor(observations, splits, at, not route.expert.needs_values)
        return tolerances

    def assumes_a_floor(self, expert: Expert, output: int) -> bool:
        is_given = any(bounds and bounds[output][0] is not None for bounds in (self.bounds, expert.units.y.bounds))
        has_levels = bool(expert.units.links) and expert.units.links[output].has_levels
        return expert.takes_for_an_amount(output) and not is_given and not has_levels

    def ends(self, expert: Expert, least: np.ndarray) -> np.ndarray | None:
        """The floors and ceilings of some splits, from the `least` of each output in their contexts."""
        warp = expert.units.y.warp()
        usual = np.stack([warp.floor, warp.ceiling])[:, None]
        ends = usual.repeat(len(least), 1)
        for output in range(least.shape[1]):
            for side, end in enumerate(self.bounds[output] if self.bounds else ()):
                if end is not None:
                    ends[side, :, output] = end
            if self.assumes_a_floor(expert, output):
                ends[0, is_an_amount(least[:, output]), output] = 0
        return None if (ends == usual).all() else ends

    def warn(self, observations: Observations, routes: Sequence[Route], of_values: bool = True) -> None:
        """Refuse what can't be predicted at all, and name the series for which the answers may be wrong."""
        for expert, claims, _ in routes:
            expert.warn_of_inputs(observations, claims)
        if not of_values:
            return
        if self.needs_values:
            _note_series_without_values(observations, routes)
        for expert, claims, _ in routes:
            if claims:
                expert.warn_of_values(observations, claims)


def bounded(units: Units, ends: np.ndarray) -> Warp:
    floor, ceiling = torch.from_numpy(ends)
    return units.y.warp()._replace(floor=floor, ceiling=ceiling)


def least_values(observations: Observations, splits: Sequence[Split]) -> np.ndarray:
    """The least value of each output in each context, or NaN where it has none."""
    least = [np.fmin.reduce(observations.y[split.context], initial=np.nan) for split in splits]
    return np.reshape(least, (len(splits), observations.y.shape[1]))


def _note_series_without_values(observations: Observations, routes: Sequence[Route]) -> None:
    splits = [claim.split for route in routes for claim in route.claims]
    series = np.array([split.series for split in splits], int)
    needs = np.array([route.expert.needs_values for route in routes for _ in route.claims], bool)
    for name, lacks in zip(observations.schema.y, needs & np.isnan(least_values(observations, splits)).T, strict=True):
        if lacks.any():
            finding = f"this model needs a known value of {name!r}, but {observations.listed(series[lacks])} had none"
            if lacks.all():
                raise InputError(finding)
            notify(f"{finding}, so the answers there are blank")
