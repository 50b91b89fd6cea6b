"""Reading a linear limit, such as `2 * salt + sugar <= 10`."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from renyinp.applied.experiments.factors.space import Limit
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.errors import InputError

_LONGEST = 2000
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?"
_TERM = re.compile(rf"(?P<sign>[-+])(?:(?P<weight>{_NUMBER})\*?)?(?:\{{(?P<place>[0-9]+)\}})?(?=[-+]|$)")
_RELATION = re.compile(r"(<=|>=|==|[<>=])")


def limits_in(text: object, names: Sequence[str]) -> list[Limit]:
    """One for each relation in the text.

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
    """A name may hold spaces and signs, so each gives way to its place, as in `{0}`."""
    keys = [column_key(name) for name in names]
    longest_first = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
    marked = re.sub(longest_first, lambda found: f"{{{keys.index(found[0])}}}", column_key(text))
    return marked.replace(" ", "").replace("≤", "<=").replace("≥", ">=").replace("−", "-")


def _linear(side: str, count: int) -> np.ndarray | None:
    """The weight of each name, and then the constant."""
    side = side if side.startswith(("+", "-")) else f"+{side}"
    terms = [term for term in _TERM.finditer(side) if term["weight"] or term["place"]]
    if "".join(term[0] for term in terms) != side or any(int(term["place"] or 0) >= count for term in terms):
        return None
    weights = np.zeros(count + 1)
    for term in terms:
        weights[int(term["place"] or count)] += float(term["sign"] + (term["weight"] or "1"))
    return weights
