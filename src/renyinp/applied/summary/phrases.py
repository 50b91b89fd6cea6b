"""The sentences of a summary."""

import math

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.steps import DAY
from renyinp.applied.reports.comparison import significant
from renyinp.applied.summary.ranges import InputRanges
from renyinp.errors import counted
from renyinp.training.data.schema import TableSchema
from renyinp.training.data.units import Units, WarpShape

_MOST_LISTED = 8
_MOST_DIGITS = 6
_NEARLY_STRAIGHT = 1.5
"""A warp is nearly straight if its steepest slope over the data is less than so many times its flattest."""
_NEAR_AN_END = 0.25
_FEW_POINTS = 12
_NOTED_DOUBT = 1.25
"""Series of `_FEW_POINTS` have their noise's upper bound stated, if that is so many times the estimate."""
_NOTED_TURN = 0.1
"""A curve's peak or trough is named if it passes both ends by this share of the curve's range."""


def inputs(ranges: InputRanges) -> str:
    def described(at: int) -> str:
        name = ranges.schema.x[at]
        if levels := ranges.schema.inputs[at].levels:
            return f"{name}, with {counted(len(levels), 'level')}"
        low, high = map(_value, ranges.in_its_terms(at, np.array([ranges.low[at], ranges.high[at]])))
        return f"{name}, from {low} to {high}"

    return _listed([described(at) for at in ranges.shown])


def transformations(schema: TableSchema, units: Units) -> list[str]:
    y = units.y
    warp = y.warp()
    sentences = []
    for at, (name, output) in enumerate(zip(schema.y, schema.outputs, strict=True)):
        bend = y.bends[at] if y.bends else None
        if output.levels:
            sentences.append(f"{name} has {counted(len(output.levels), 'level')} ({output.kind}), and a probit link.")
            continue
        is_straight = bend is None or bend.low == bend.high
        form = f"{name} is not transformed." if is_straight else _warp(name, y.shift[at], y.scale[at], bend)  # type: ignore[arg-type]
        limits = {"below": warp.floor[at].item(), "above": warp.ceiling[at].item()}
        never = " or ".join(
            f"{side} {_number(limit, _MOST_DIGITS)}" for side, limit in limits.items() if math.isfinite(limit)
        )
        sentences.append(form + " It is a count." * (output.kind == "count") + f" It is never {never}." * bool(never))
    return sentences


def _warp(name: str, centre: float, width: float, bend: WarpShape) -> str:
    """The formula of a warp, and what it does over the range of the data.

    >>> _warp("dose", -1.0, 2.0, WarpShape(low=0, high=90, offset=0, gain=1))
    'asinh((dose + 1) / 2), which shortens the upper tail, as a logarithm does.'
    """
    nearest = min(max(centre, bend.low), bend.high)
    furthest = max(centre - bend.low, bend.high - centre)
    place = (centre - bend.low) / (bend.high - bend.low)
    if math.hypot(width, furthest) < _NEARLY_STRAIGHT * math.hypot(width, nearest - centre):
        gloss = "is nearly straight"
    elif place < _NEAR_AN_END:
        gloss = "shortens the upper tail, as a logarithm does"
    else:
        gloss = "shortens the lower tail" if place > 1 - _NEAR_AN_END else "shortens both tails"
    shifted = f"({name} {'+' if centre < 0 else '−'} {_number(abs(centre), 4)})" if centre else name
    return f"asinh({shifted} / {_number(width)}), which {gloss}."


def variances(variation: pd.DataFrame, units: str | None) -> list[str]:
    """Each output's shares. With no `units`, such as "series", the model learned from a single function."""

    def shares(row: pd.Series) -> str:
        between, within, noise = row.between_share, row.within_share, row.noise_share
        if units is None:
            return f"{_share(noise / (within + noise))} noise, and the rest signal"
        return f"{_share(between)} between {units}, {_share(within)} within one, and {_share(noise)} noise"

    sentences = [f"{row.output}: {shares(row)}." for _, row in variation.iterrows()]
    return sentences and [*sentences, "These are of the transformed values, about their mean curve."]


def noises(variation: pd.DataFrame, points: float = math.inf) -> list[str]:
    """Each real output's noise. `points` is the length of the longest series."""
    sentences = []
    for _, row in variation.dropna(subset="noise_std").iterrows():
        estimate = f"{row.output}: a standard deviation of {_number(row.noise_std, 2)}"
        sentences.append(f"{estimate}, at a value of {_number(row.typical)}.")
        if points <= _FEW_POINTS and row.most_noise_std > _NOTED_DOUBT * row.noise_std:
            sentences[-1] += (
                f" It may be nearer {_number(row.most_noise_std, 2)}, "
                f"since {points} points can't tell noise from quick changes within a series."
            )
    return sentences


def season(ranges: InputRanges, period: float | None) -> str:
    schema = ranges.schema
    if period is None:
        return "None was found."
    if schema.inputs[schema.along].kind == "number":
        return f"The series share a cycle, with a period of {_number(period)} in {schema.x[schema.along]}."
    return f"The series share a cycle of {_number(period / DAY)} days."


def effects(curves: pd.DataFrame, ranges: InputRanges) -> list[str]:
    """A sentence for each output, with its widest effect first, and then the values at which inputs are held."""
    sentences = []
    for output, own in curves.groupby("output", sort=False):
        by_input = [rows for _, rows in own.groupby("input", sort=False)]
        by_input.sort(key=lambda rows: -np.ptp(rows.expected))
        sentences.append(f"{output!s}: {_listed([_effect(rows) for rows in by_input])}")
    if curves.input.nunique() > 1:
        typical = {ranges.schema.x[at]: ranges.in_its_terms(at, ranges.typical[[at]])[0] for at in ranges.shown}
        held = [f"{name} = {_value(value, 4)}" for name, value in typical.items()]
        sentences.append(f"The other inputs are held at {_listed(held)}")
    return sentences


def _effect(rows: pd.DataFrame) -> str:
    """What is expected at each of a few levels, or else at a curve's ends and at any peak or trough between them.

    >>> curve = {"input": "hour", "value": [0.0, 1.125, 2.0, 9.0], "expected": [1012, 1040, 1030, 1001.3]}
    >>> _effect(pd.DataFrame(curve))
    'by hour, 1012 at 0, 1040 at 1.1, 1001 at 9'
    """
    expected = rows.expected.to_numpy()
    values = rows.value.tolist()
    if isinstance(values[0], float) and values[-1] > values[0]:
        # A peak's place is known only to about a twentieth of the range.
        decimals = 1 - math.floor(math.log10(values[-1] - values[0]))
        values[1:-1] = np.round(values[1:-1], decimals).tolist()
    named = _worth_naming(expected, are_levels=isinstance(values[0], str))
    # Enough digits to show the differences.
    shared_digits = math.log10(np.abs(expected).max() / np.ptp(expected)) if np.ptp(expected) > 0 else 0
    digits = min(max(3, 2 + math.ceil(shared_digits)), _MOST_DIGITS)
    points = (f"{_number(expected[at], digits)} at {_value(values[at])}" for at in sorted(named))
    return f"by {rows.input.iloc[0]}, {', '.join(points)}"


def _worth_naming(expected: np.ndarray, are_levels: bool) -> set[int]:
    """The places of the values that describe an effect."""
    extremes = {int(expected.argmin()), int(expected.argmax())}
    if are_levels:
        return set(range(len(expected))) if len(expected) <= _MOST_LISTED else extremes
    beyond_the_ends = np.abs(expected - expected.clip(*np.sort(expected[[0, -1]])))
    turns = {at for at in extremes if beyond_the_ends[at] > _NOTED_TURN * np.ptp(expected)}
    return {0, len(expected) - 1} | turns


def _value(value: object, digits: int = _MOST_DIGITS) -> str:
    """An input's number, level, date or duration."""
    return _number(value, digits) if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _listed(parts: list[str]) -> str:
    more = f"; and {len(parts) - _MOST_LISTED} more" * (len(parts) > _MOST_LISTED)
    return f"{'; '.join(parts[:_MOST_LISTED])}{more}."


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _number(value: float, digits: int = 3) -> str:
    return significant(value, digits)
