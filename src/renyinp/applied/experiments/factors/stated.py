"""The factors and limits as a user states them, in a TOML file or a dict. They overrule what a table shows."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.space import Factor, Limit, Space
from renyinp.applied.inputs.observations.columns import MAX_LEVELS, level_labels
from renyinp.applied.inputs.spreadsheets.cells import column_key, tidy_name
from renyinp.errors import InputError, notify, unknown
from renyinp.method.records import read_toml

Stated = Mapping[str, Any] | str | PathLike[str]
LIMITS = "limits"
_ALSO_LIMITS = ("limit", "constraint", "constraints")
_LIKE_A_RANGE = re.compile(r"[0-9.]+ ?(?:-|–|:|\.\.|to) ?[0-9.]+")
_OF_A_RANGE = ("from", "to", "step", "whole", "log")
_LONGEST = 2000
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?"
_TERM = re.compile(rf"(?P<sign>[-+])(?:(?P<weight>{_NUMBER})\*?)?(?:\{{(?P<place>[0-9]+)\}})?(?=[-+]|$)")
_RELATION = re.compile(r"(<=|>=|==|[<>=])")


def opened(stated: Stated | None) -> dict[str, Any]:
    if stated is None:
        return {}
    if not isinstance(stated, Mapping | str | PathLike):
        raise InputError(f"the factors must be a dict or a path, not a {type(stated).__name__}")
    entries = dict(stated) if isinstance(stated, Mapping) else read_toml(Path(stated))
    if not entries:
        raise InputError("the factors are empty; state one, as in heat = {from = 20, to = 80}")
    return {LIMITS if _are_limits(name, entry) else name: entry for name, entry in entries.items()}


def _are_limits(name: str, entry: object) -> bool:
    key = column_key(name)
    return key == LIMITS or (
        key in _ALSO_LIMITS and not isinstance(entry, Mapping) and bool({*str(entry)} & {*"<=>≤≥"})
    )


def factors_in(entries: Mapping[str, Any]) -> list[Factor]:
    factors = [_factor(str(name), entry) for name, entry in entries.items() if name != LIMITS]
    if len({column_key(factor.name) for factor in factors}) < len(factors):
        raise InputError("a factor is stated twice, in two spellings")
    return factors


def overruled(learned: Space, entries: Mapping[str, Any], inputs: Sequence[str]) -> Space:
    """The learned space under the stated factors. Stated limits take the place of all the learned ones."""
    names = {column_key(name): name for name in inputs}
    stated = factors_in(entries)
    for factor in stated:
        if column_key(factor.name) not in names:
            raise unknown("factor", factor.name, inputs)
    stated = [_described(each, learned.factor(each.name)).replace(name=names[column_key(each.name)]) for each in stated]
    own_names = {column_key(factor.name) for factor in stated}
    described = {column_key(name) for factor in stated for name in factor.descriptions} - own_names
    factors = tuple(
        factor.replace(
            descriptions={name: each for name, each in factor.descriptions.items() if column_key(name) not in own_names}
        )
        for factor in [*stated, *(each for each in learned.factors if column_key(each.name) not in own_names)]
        if column_key(factor.name) not in described
    )
    if LIMITS not in entries:
        return Space(factors=factors, limits=learned.limits)
    texts = entries[LIMITS] if isinstance(entries[LIMITS], list | tuple) else [entries[LIMITS]]
    numbers = [factor.name for factor in factors if not factor.levels]
    return Space(factors=factors, limits=tuple(limit for text in texts for limit in limits_in(text, numbers)))


def _factor(name: str, entry: Any) -> Factor:
    if isinstance(entry, str) and _LIKE_A_RANGE.fullmatch(entry[:80]):
        raise InputError(f"write the range of {name!r} like {{from = 40, to = 100}}, or a single level in brackets")
    if not isinstance(entry, Mapping):
        return _listed(name, list(entry) if isinstance(entry, list | tuple | range | np.ndarray) else [entry])
    if LIMITS in entry:
        raise InputError(f"the limits stand under [{name}]; move them to the top of the file")
    if not all(isinstance(each, Mapping) for each in entry.values()):
        return _range(name, {column_key(key): value for key, value in entry.items()})
    properties = {column_key(key): key for each in entry.values() for key in each}
    by_level = [{column_key(key): value for key, value in each.items()} for each in entry.values()]
    descriptions = {spelt: [each.get(key) for each in by_level] for key, spelt in properties.items()}
    for spelt, values in descriptions.items():
        if not all(value is None or isinstance(value, str) or _is_a_number(value) for value in values):
            raise InputError(f"each {spelt!r} of {name!r} must be a number or a word")
        if len(descriptions) > 1 and len(values) > 2 and sum(value is not None for value in values) == 1:
            notify(f"only one level of {name!r} has a {spelt!r}, so that says nothing; is it misspelt?")
    return _listed(name, list(map(str, entry))).replace(descriptions=descriptions)


def _listed(name: str, settings: list[Any]) -> Factor:
    if not settings:
        raise InputError(f"the factor {name!r} has no settings, so no run can be made")
    if all(map(_is_a_number, settings)):
        return Factor(name=name, values=np.unique(settings).tolist())
    if not all(isinstance(each, str | bool) or _is_a_number(each) for each in settings):
        raise InputError(f"the settings of {name!r} must be words or finite numbers")
    levels = pd.Series([tidy_name(each) for each in settings])
    if len(levels) > MAX_LEVELS or (levels == "").any() or level_labels(levels).duplicated().any():
        raise InputError(f"{name!r} must have up to {MAX_LEVELS} levels, of which none is blank or listed twice")
    return Factor(name=name, levels=tuple(levels))


def _range(name: str, entry: dict[str, Any]) -> Factor:
    for key, value in entry.items():
        if key not in _OF_A_RANGE:
            raise InputError(f"the range of {name!r} has {key!r}, but takes only these: {', '.join(_OF_A_RANGE)}")
        is_a_switch = key in ("whole", "log")
        if not (isinstance(value, bool) if is_a_switch else _is_a_number(value)):
            raise InputError(f"{key} in {name!r} must be {'true or false' if is_a_switch else 'a number'}")
    if "from" not in entry or "to" not in entry:
        raise InputError(f"the range of {name!r} needs both from and to")
    is_whole = entry.get("whole", False)
    low = math.ceil(entry["from"]) if is_whole else entry["from"]
    step = entry.get("step", int(is_whole))
    if low > entry["to"]:
        raise InputError(f"{name!r} has no setting from {entry['from']:g} to {entry['to']:g}")
    if step < 0 or (is_whole and (step < 1 or step % 1)):
        raise InputError(f"the step of {name!r} must be above 0, and whole if its settings are")
    if entry.get("log") and low <= 0:
        raise InputError(f"{name!r} has a logarithmic range, so it must start above 0")
    return Factor(name=name, low=low, high=entry["to"], step=step, is_logarithmic=entry.get("log", False))


def _described(stated: Factor, learned: Factor | None) -> Factor:
    """A stated factor, whose levels keep whatever properties the table showed, unless others are stated."""
    if learned is None or not learned.levels:
        return stated
    if stated.values:
        stated = Factor(name=stated.name, levels=tuple(f"{value:.15g}" for value in stated.values))
    known = level_labels(pd.Series(learned.levels, dtype=object))
    labels = level_labels(pd.Series(stated.levels, dtype=object))
    own = {column_key(name): name for name in stated.descriptions}
    descriptions: dict[str, Any] = dict(stated.descriptions)
    for name, values in learned.descriptions.items():
        shown = dict(zip(known, values, strict=True))
        given = descriptions.pop(own.get(column_key(name), ""), [None] * len(labels))
        pairs = zip(labels, given, strict=True)
        descriptions[name] = [shown.get(label) if each is None else each for label, each in pairs]
    return stated.replace(descriptions=descriptions)


def _is_a_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool) and bool(np.abs(value) < 1e100)


def limits_in(text: object, names: Sequence[str]) -> list[Limit]:
    """A limit for each relation in the text.

    >>> [(each.weights, each.low, each.high) for each in limits_in("1 <= 2 Salt <= 9 - pH", ["salt", "pH"])]
    [({'salt': -2.0}, None, -1.0), ({'salt': 2.0, 'pH': 1.0}, None, 9.0)]
    """
    advice = f"write it like 2 * a + b <= 10, in terms of {', '.join(names) or 'factors that are numbers'}"
    unclear = InputError(f"can't read the limit {str(text)[:80]!r}; {advice}")
    if not isinstance(text, str) or len(text) > _LONGEST or not names:
        raise unclear
    parts = _RELATION.split(_with_places(text, names))
    sides = [_linear(part, len(names)) for part in parts[::2]]
    if len(sides) < 2:
        raise unclear
    limits = []
    for relation, (left, right) in zip(parts[1::2], pairwise(sides), strict=True):
        if left is None or right is None or not (left - right)[:-1].any():
            raise unclear
        *weights, constant = (left - right).tolist()
        limits.append(
            Limit(
                text=text,
                weights={name: weight for name, weight in zip(names, weights, strict=True) if weight},
                low=None if "<" in relation else 0 - constant,
                high=None if ">" in relation else 0 - constant,
                is_strict="=" not in relation,
            )
        )
    return limits


def _with_places(text: str, names: Sequence[str]) -> str:
    """The text with each name replaced by its place, as in `{0}`, since a name may hold spaces and signs."""
    keys = [column_key(name) for name in names]
    longest_first = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
    marked = re.sub(longest_first, lambda found: f"{{{keys.index(found[0])}}}", column_key(text))
    return marked.replace(" ", "").replace("≤", "<=").replace("≥", ">=").replace("−", "-")


def _linear(side: str, count: int) -> np.ndarray | None:
    """The weight of each name in one side of a limit, and then the constant; or None if it can't be read."""
    side = side if side.startswith(("+", "-")) else f"+{side}"
    terms = [term for term in _TERM.finditer(side) if term["weight"] or term["place"]]
    if "".join(term[0] for term in terms) != side or any(int(term["place"] or 0) >= count for term in terms):
        return None
    weights = np.zeros(count + 1)
    for term in terms:
        weights[int(term["place"] or count)] += float(term["sign"] + (term["weight"] or "1"))
    return weights
