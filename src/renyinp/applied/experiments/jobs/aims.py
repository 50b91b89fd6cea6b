"""What a campaign is after, and how much a run is expected to add to what has been reached."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from renyinp.applied.inputs.observations.declarations import by_output
from renyinp.applied.inputs.observations.replicates import means_by_setting
from renyinp.errors import InputError, unknown
from renyinp.method.distributions import Predictive

Goals = str | Mapping[str, str]
LEARN = "learn"
_SIGNS = {"max": 1, "min": -1}
_NUMBER = "[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?"
_REQUIREMENT = re.compile(rf"(?P<name>.+?)\s*(?P<relation>[<>]=?|[≤≥])\s*(?P<line>{_NUMBER}) ?(?P<percent>%)?")
_STEPS = {1: 32, 2: 20}
"""The number of cells along each goal's output, by the number of goals."""
_HOPE = 0.98
"""The quantile that counts as the best that a run may give."""
_GREED = 2.0
"""A run is chosen by this root of its improvement. Plain improvement spends a short campaign on long shots."""


class Line(NamedTuple):
    """The side of a value on which an output should lie: above it for a sign of 1, and below for −1."""

    output: int
    sign: int
    value: float = 0.0
    may_equal: bool = False

    def is_passed_by(self, y: np.ndarray) -> np.ndarray:
        excess = self.sign * (y[..., self.output] - self.value)
        return excess >= 0 if self.may_equal else excess > 0

    def overlaps(self, ceiling: "Line") -> bool:
        return self.value < ceiling.value or (self.value == ceiling.value and self.may_equal and ceiling.may_equal)

    def chance(self, predictive: Predictive, shape: tuple[int, ...]) -> np.ndarray:
        values = torch.full(shape, self.value, dtype=torch.float64)
        is_above = (self.sign > 0) != self.may_equal
        strictly = (predictive.log_above(values) if is_above else predictive.log_below(values)).exp()
        return (1 - strictly if self.may_equal else strictly)[:, self.output].numpy()


class Aim(NamedTuple):
    goals: tuple[Line, ...]
    """One goal, or two that are traded off. Only their outputs and signs are used."""
    requirements: tuple[Line, ...] = ()

    @classmethod
    def of(
        cls, goal: Goals, output: str | None, required: Sequence[str], names: Sequence[str], wholes: Sequence[int] = ()
    ) -> "Aim":
        """The aim that a user's goal and requirements state. `wholes` has what 100% is for each output."""
        requirements = tuple(_requirement(text, names, wholes) for text in required)
        for (floor, text), (ceiling, other_text) in permutations(zip(requirements, required, strict=True), 2):
            if floor.sign > ceiling.sign and floor.output == ceiling.output and not floor.overlaps(ceiling):
                raise InputError(f"no result can meet both {text[:80]!r} and {other_text[:80]!r}")
        if isinstance(goal, str):
            free = [name for at, name in enumerate(names) if at not in [each.output for each in requirements]]
            if output is None and len(free or names) > 1:
                raise InputError(f"--goal {goal} is about one output; give --output with one of {', '.join(names)}")
            goal = {output or (free or names)[0]: goal}
        for direction in goal.values():
            if str(direction).strip().lower() not in _SIGNS:
                raise unknown("goal", direction, _SIGNS)
        pairs = enumerate(by_output(goal, names))
        goals = tuple(Line(at, _SIGNS[direction.strip().lower()]) for at, direction in pairs if direction)
        if len(goals) not in _STEPS:
            raise InputError("give one goal, or two to trade off; for further outputs, give --require")
        return cls(goals, requirements)

    def scores(self, y: np.ndarray) -> np.ndarray:
        """The goals' outputs on the last axis, turned so that more is better."""
        return np.stack([goal.sign * y[..., goal.output] for goal in self.goals], -1)

    def is_met_by(self, y: np.ndarray) -> np.ndarray:
        passed = [each.is_passed_by(y) for each in self.requirements]
        return np.all([np.isfinite(self.scores(y)).all(-1), *passed], 0)

    def reached(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The scores of the settings that meet the requirements."""
        means = means_by_setting(x, y)
        return self.scores(means[self.is_met_by(means)])

    def is_on_the_front(self, y: np.ndarray) -> np.ndarray:
        is_met = self.is_met_by(y)
        scores = self.scores(y)[:, None]
        others = self.scores(y[is_met])
        return is_met & ~np.any(np.all(others >= scores, -1) & np.any(others > scores, -1), axis=-1)


class Chances(NamedTuple):
    """The probabilities of some runs' results, under each of some draws. Exact marginals are a single draw."""

    above: list[np.ndarray]
    """For each goal, the chance of passing each threshold if the requirements are met, as [draws, runs, thresholds]."""
    allowed: np.ndarray
    """The chance of meeting the requirements, as [draws, runs]."""

    def select(self, runs: np.ndarray | list[int]) -> "Chances":
        return Chances([each[:, runs] for each in self.above], self.allowed[:, runs])


@dataclass(frozen=True)
class ImprovementGrid:
    """Thresholds on each goal's output, which cut what could be reached into cells.

    The expected improvement is the sum, over the cells that no run has reached, of a cell's size times the chance of
    reaching it. With two goals that is the expected gain in the area under the front (Emmerich et al. 2006).
    Cells serve requirements, two goals and the exact marginals of thousands of runs, and can be weighted unequally.
    `jobs.measurements.most_promising` needs none of that: it averages plain improvement over a few candidates' paths.
    """

    aim: Aim
    outputs: int
    thresholds: list[np.ndarray]
    reached: np.ndarray

    @classmethod
    def of(cls, aim: Aim, reached: np.ndarray, predictive: Predictive) -> "ImprovementGrid":
        """A grid that goes as high as any run of `predictive` has a fair chance to reach."""
        medians = predictive.quantile(0.5).numpy()
        thresholds = []
        for at, goal in enumerate(aim.goals):
            hopes = aim.scores(predictive.quantile(_HOPE if goal.sign > 0 else 1 - _HOPE).numpy())[:, at]
            usual = aim.scores(medians)[:, at]
            steps = np.linspace(0, 1, _STEPS[len(aim.goals)] + 1)
            if len(reached) and len(aim.goals) == 1:
                bottom = reached.max()
                steps = steps**_GREED
            elif len(reached) > 1:
                bottom = reached[:, at].min() - 0.1 * np.ptp(reached[:, at])
            else:
                fears = aim.scores(predictive.quantile(1 - _HOPE if goal.sign > 0 else _HOPE).numpy())[:, at]
                # A long tail of poor results would leave no thresholds for the good ones.
                bottom = max(np.median(fears), 2 * np.median(usual) - np.median(hopes))
            height = max(hopes.max() - bottom, np.median(hopes - usual), 1e-9 * abs(bottom), 1e-300)
            thresholds.append(np.union1d(bottom + height * steps, reached[:, at][reached[:, at] > bottom]))
        return cls(aim, medians.shape[1], thresholds, reached)

    def marginal(self, predictive: Predictive, runs: int) -> Chances:
        """The exact chances of some runs. Requirements on one output form a window; outputs are independent."""
        shape = runs, self.outputs
        by_side = {sign: np.ones(shape) for sign in _SIGNS.values()}
        for line in self.aim.requirements:
            own = by_side[line.sign][:, line.output]
            np.minimum(own, line.chance(predictive, shape), out=own)
        within = _between(*by_side.values())
        above = []
        for goal, thresholds in zip(self.aim.goals, self.thresholds, strict=True):
            passing = np.stack(
                [goal._replace(value=goal.sign * threshold).chance(predictive, shape) for threshold in thresholds], -1
            )
            near, far, whole = (each[:, [goal.output]] for each in (by_side[goal.sign], by_side[-goal.sign], within))
            above.append(_between(np.minimum(passing, near), far)[None] / whole.clip(1e-300))
        return Chances(above, within.prod(1)[None])

    def drawn(self, paths: np.ndarray) -> Chances:
        scores = self.aim.scores(paths)
        above = [(scores[..., at, None] > thresholds).astype(float) for at, thresholds in enumerate(self.thresholds)]
        return Chances(above, self.aim.is_met_by(paths).astype(float))

    def open_cells(self, others: Chances | None = None) -> np.ndarray:
        """What is left of each cell by the runs so far and some `others`, as [draws, cells, cells of a second goal]."""
        is_reached = [self.reached[:, at, None] >= thresholds[1:] for at, thresholds in enumerate(self.thresholds)]
        left = ~np.any(_pairs(is_reached), axis=0, keepdims=True)
        if others is None:
            return left.astype(float)
        taken = _pairs([_within_cells(each) for each in others.above]) * others.allowed[..., None, None]
        return left * (1 - taken.max(1, initial=0))

    def gains(self, chances: Chances, open_cells: np.ndarray) -> np.ndarray:
        """Each run's expected improvement, in the outputs' units."""
        sizes = _pairs([np.diff(thresholds) for thresholds in self.thresholds])
        return _expected([*map(_within_cells, chances.above)], chances.allowed, open_cells * sizes)

    def merits(self, chances: Chances, open_cells: np.ndarray) -> np.ndarray:
        """The score that ranks runs: the gain for two goals, and the expected root of the improvement for one."""
        if len(self.thresholds) > 1:
            return self.gains(chances, open_cells)
        # A single goal's thresholds lie closest just above the best, so equal weights on the cells give the root.
        return _expected([*map(_within_cells, chances.above)], chances.allowed, open_cells)

    def chance_of_a_best(self, chances: Chances) -> np.ndarray:
        """Each run's chance of meeting the requirements with a result that no run so far has matched."""
        if not len(self.reached):
            return chances.allowed.mean(0)
        is_matched = [self.reached[:, at, None] > thresholds for at, thresholds in enumerate(self.thresholds)]
        masses = [-np.diff(each, append=0) for each in chances.above]
        return _expected(masses, chances.allowed, ~np.any(_pairs(is_matched), axis=0, keepdims=True)).clip(0, 1)


def _between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The chance of keeping to a floor and a ceiling, from that of each. A tiny chance keeps its digits."""
    return (np.minimum(one, other) - (1 - np.maximum(one, other))).clip(0)


def _within_cells(above: np.ndarray) -> np.ndarray:
    return (above[..., 1:] + above[..., :-1]) / 2


def _pairs(by_goal: list[np.ndarray]) -> np.ndarray:
    """The product over the goals, each on an axis of its own. A missing second goal has a single cell."""
    return reduce(np.multiply, [by_goal[0][..., None], *(each[..., None, :] for each in by_goal[1:])])


def _expected(by_goal: list[np.ndarray], allowed: np.ndarray, worth: np.ndarray) -> np.ndarray:
    return (((by_goal[0] @ worth) * (by_goal[1] if by_goal[1:] else 1)).sum(-1) * allowed).mean(0)


def _requirement(text: str, names: Sequence[str], wholes: Sequence[int]) -> Line:
    found = _REQUIREMENT.fullmatch(str(text).strip()[:500])
    line = pd.to_numeric(found["line"], errors="coerce") if found else np.nan
    if not found or not np.isfinite(line):
        raise InputError(f"can't read the requirement {str(text)[:80]!r}; write it like '{names[-1]}>95', in quotes")
    output = by_output({found["name"]: True}, names).index(True)
    relation = found["relation"]
    if found["percent"]:
        line = line * wholes[output] / 100
    return Line(output, 1 if relation[0] in ">≥" else -1, float(line), relation not in ("<", ">"))
