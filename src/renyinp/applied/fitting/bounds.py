"""The least and greatest values that a user says each output can have."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from renyinp.applied.inputs.observations.declarations import by_output
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.jobs.floors import rests_at_0
from renyinp.errors import InputError, notify, unknown
from renyinp.training.data.links import BELOW
from renyinp.training.data.units import Bounds

_PERCENTAGE = re.compile("%|percent|pct|yield|purity|conversion|selectivity")
_LEAST_TOP = 50
_MOST_TOP = 120
"""A percentage's greatest value lies between these two. A measured yield may pass 100% a little."""


def checked_bounds(
    observations: Observations,
    given: Mapping[str, Bounds] | Bounds | None,
    inherited: Sequence[Bounds] = (),
    are_runs: bool = False,
) -> list[Bounds]:
    """The bounds of each output, or [] if none has any. An output that isn't named keeps its `inherited` bounds."""
    names = observations.schema.y
    if given is not None and not isinstance(given, Mapping):
        given = dict.fromkeys(names, given)
    for name in given or {}:
        if column_key(name) not in map(column_key, names):
            raise unknown("output to bound", name, names)
    by_key = {column_key(name): ends for name, ends in (given or {}).items()}
    for name in [] if inherited else _amounts(observations):
        if column_key(name) not in by_key:
            notify(
                f"{name!r} is positive, with a lower limit, so it is kept from going below 0; --bounds overrules that"
            )
            by_key[column_key(name)] = 0, None
    if are_runs and not inherited:
        by_key = _bounds_of_results(observations, by_key) | by_key
    if not by_key and not inherited:
        return []

    bounds = []
    for output, name in enumerate(names):
        is_inherited = bool(inherited) and column_key(name) not in by_key
        low, high = _as_numbers(name, inherited[output] if is_inherited else by_key.get(column_key(name), (None, None)))
        values = observations.y[:, output]
        if (outside := (values < low) | (values > high)).any():
            whose, advice = (
                ("the earlier model's", "; give new --bounds") if is_inherited else ("its", "; widen --bounds")
            )
            where = observations.first_output(output, outside)
            raise InputError(f"{where}, outside {whose} bounds of {low:g} to {high:g}{advice}")
        if (kind := observations.schema.outputs[output].kind) != "real":
            if kind == "count" and (low > 0 or np.isfinite(high)):
                raise InputError(f"a count takes no bounds; if {name!r} has a greatest value, make it ordinal")
            low = -np.inf
            high = np.inf
        bounds.append((low if np.isfinite(low) else None, high if np.isfinite(high) else None))
    return bounds


def overruled_bounds(
    observations: Observations, given: Mapping[str, Bounds] | Bounds | None, own: Sequence[Bounds]
) -> tuple[Bounds, ...]:
    """A model's `own` bounds, with any `given` in their place. Giving neither end lifts an assumed floor at 0."""
    if given is None:
        return ()
    names = observations.schema.y
    named = by_output(given, names) if isinstance(given, Mapping) else [given] * len(names)
    return tuple(
        (-np.inf, None) if of_the_user is not None and ends == (None, None) else ends
        for of_the_user, ends in zip(named, checked_bounds(observations, given, own), strict=False)
    )


def guessed_amounts(observations: Observations, given: Mapping[str, Bounds] | Bounds | None) -> list[int]:
    """The real outputs that come near 0 but were never negative, and that the user gave no bounds."""
    schema = observations.schema
    named = by_output(given, schema.y) if isinstance(given, Mapping) else [given] * len(schema.y)
    is_near_0 = [0 <= np.nanmin(values) < 2 * np.nanstd(values) for values in observations.y.T]
    return [at for at, each in enumerate(schema.outputs) if each.kind == "real" and named[at] is None and is_near_0[at]]


def _amounts(observations: Observations) -> list[str]:
    """The real outputs that look like amounts with a detection limit: positive, and at times below a limit near 0."""
    if observations.sides is None:
        return []
    columns = zip(
        observations.schema.y, observations.schema.outputs, observations.y.T, observations.sides.T, strict=True
    )
    return [
        name
        for name, output, values, sides in columns
        if output.kind == "real" and rests_at_0(values * (sides != BELOW)) and 0 < np.nanmin(values) < np.nanstd(values)
    ]


def _bounds_of_results(observations: Observations, given: Collection[str]) -> dict[str, Bounds]:
    """The bounds of percentages, and of results that rest at 0, so that no search chases a yield of 150%."""
    found: dict[str, Bounds] = {}
    for name, output, values in zip(observations.schema.y, observations.schema.outputs, observations.y.T, strict=True):
        values = values[~np.isnan(values)]
        if column_key(name) in given or output.kind != "real" or not len(values) or values.min() < 0:
            continue
        if _PERCENTAGE.search(column_key(name)) and _LEAST_TOP < values.max() <= _MOST_TOP:
            top = max(100, math.ceil(values.max()))
            notify(f"{name!r} is taken as a percentage, from 0 to {top}; if it is none, give --bounds")
            found[column_key(name)] = 0, top
        elif rests_at_0(values):
            notify(f"{name!r} has never been negative, so it stops at 0; if it can go lower, give --bounds below 0")
            found[column_key(name)] = 0, None
    return found


def _as_numbers(name: str, ends: Bounds) -> tuple[float, float]:
    try:
        floor, ceiling = ends
        low = -np.inf if floor is None else float(floor)
        high = np.inf if ceiling is None else float(ceiling)
    except (TypeError, ValueError):
        raise InputError(f"the bounds of {name!r} must be a pair of numbers, of which one may be None") from None
    if not low < high:
        raise InputError(f"the lower bound of {name!r} must be below the upper, but they are {low:g} and {high:g}")
    return low, high
