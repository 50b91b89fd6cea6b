"""Telling what an output column holds: real numbers, counts, yes or no, grades, or a category."""

import shlex
from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.observations.levels import NO, YES, is_blank_level
from renyinp.applied.inputs.observations.names import note_near_twins
from renyinp.applied.inputs.observations.unfinished import UNFINISHED
from renyinp.applied.inputs.spreadsheets.cells import MISSING, first_cell, matches, tidy_name
from renyinp.errors import InputError, notify, unknown
from renyinp.training.data.links import WITH_LEVELS, Kind
from renyinp.training.data.schema import Output

MAX_LEVELS = {"binary": 2, "ordinal": 50, "category": 20}
_GRADES = "ordinal:LOW,MIDDLE,HIGH"
_SMALL_COUNT = 10
_SAMPLE = 2000
_LEAST_ANSWERS = 0.97
_LIKE_A_QUANTITY = r"[-+<>=~≤≥($€£¥₹., ]*[0-9].*|[-+]?inf(?:inity)?"


def output_of(column: pd.Series, declared: str | Sequence[object] | None) -> Output:
    """An output's kind and levels: as far as they were declared, and otherwise as its cells show."""
    kind, order = _parsed(declared)
    if kind in ("real", "count"):
        return Output(kind=kind)
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)
    if kind is None and not is_ordered and _holds_quantities(column):
        return Output()
    if is_ordered and not order:
        order = list(column.cat.categories)
    levels = [tidy_name(level) for level in order] or _levels_in(column, kind)
    output = _with_levels(
        column, kind or ("binary" if len(levels) == 2 else "ordinal" if order else "category"), levels
    )
    if output.kind == "ordinal" and not order and not output.values:
        advice = f"list them from the lowest, as in {_kind_flag(column.name, _GRADES)}"
        raise InputError(f"the grades of {column.name!r} ({', '.join(levels[:10])}) need an order; {advice}")
    _note(column, output, was_declared=kind is not None)
    return output


def suggest_counts(name: str, values: np.ndarray) -> None:
    """Note that an output which was taken as real numbers may be counts or levels."""
    values = values[~np.isnan(values)]
    if not len(values) or values.min() < 0 or (values % 1).any() or not values.any():
        return
    if np.median(values[values > 0]) > _SMALL_COUNT:
        return
    if (distinct := len(np.unique(values))) > 1:
        other, meaning = ("binary", "yes or no") if distinct == 2 else ("ordinal", "grades")
        notify(
            f"column {name!r} has small whole numbers, which are taken as real numbers; "
            f"give {_kind_flag(name, 'count')} if they are counts, or {_kind_flag(name, other)} for {meaning}"
        )


def _kind_flag(name: object, kind: str) -> str:
    return f"--kind {shlex.quote(f'{name}={kind}')}"


def _parsed(declared: str | Sequence[object] | None) -> tuple[Kind | None, list[object]]:
    """A declared kind, and any levels that came with it.

    >>> _parsed("Ordinal: low, high"), _parsed(["low", "high"])
    (('ordinal', ['low', 'high']), ('ordinal', ['low', 'high']))
    """
    if declared is None:
        return None, []
    if not isinstance(declared, str):
        return "ordinal", list(declared)
    name, _, order = declared.partition(":")
    kind = next((kind for kind in get_args(Kind) if kind == name.strip().lower()), None)
    if kind is None:
        raise unknown("kind of output", name, get_args(Kind))
    if order and kind not in WITH_LEVELS:
        raise InputError(f"a {kind} output has no levels, so give nothing after {kind!r}")
    return kind, [level.strip() for level in order.split(",") if level.strip()]


def _holds_quantities(column: pd.Series) -> bool:
    """Whether most of a column's cells are numbers. A stray word is then reported, and makes no category."""
    if column.dtype.kind in "iuf":
        return set(column.dropna().unique()[:3]) != {0, 1}
    filled = column.dropna()
    labels = level_labels(filled.iloc[:: max(1, len(filled) // _SAMPLE)])
    labels = labels[~labels.isin([*MISSING, *UNFINISHED])]
    if labels.empty:
        return True
    if labels.isin([*NO, *YES]).all():
        distinct = set(level_labels(pd.Series(filled.unique()))) - set(MISSING)
        if distinct <= {*NO, *YES}:
            return distinct <= {"0"} or distinct <= {"1"}
    return bool(matches(labels, _LIKE_A_QUANTITY).mean() >= 0.5)


def _levels_in(column: pd.Series, kind: Kind | None) -> list[str]:
    """A column's levels, in their commonest spelling: numbers by size, no before yes, and text alphabetically."""
    counts = column.value_counts().loc[lambda counts: counts > 0]
    cells = pd.DataFrame({"count": counts.to_numpy(), "label": level_labels(pd.Series(counts.index, dtype=object))})
    cells["spelling"] = [tidy_name(value) for value in counts.index]
    cells = cells[~is_blank_level(cells.label, cells.label)].sort_values(["count", "spelling"], ascending=[False, True])
    cells = cells.drop_duplicates("label")
    is_answer = cells.label.isin([*NO, *YES])
    # A few other words among yes and no are typos, and are then reported with their line.
    are_answers = cells["count"][is_answer].sum() >= _LEAST_ANSWERS * cells["count"].sum()
    if (are_answers and kind in (None, "binary")) or (kind == "binary" and is_answer[:2].all()):
        sides = [cells.spelling[cells.label.isin(words)].tolist() for words in (NO, YES)]
        levels = [_plain(side[0]) if side else other for side, other in zip(sides, ("no", "yes"), strict=True)]
        return ["0", "1"] if {"0", "1"} & set(levels) else levels
    cells = cells[:2] if kind == "binary" else cells
    if (numbers := _numbers(cells.label.tolist())) is None:
        return cells.sort_values("label").spelling.tolist()
    numbers = np.unique(numbers)
    # A grade that lies between two others exists, even if this table happens not to have it.
    if kind == "ordinal" and not (numbers % 1).any() and 1 in np.diff(numbers) and np.ptp(numbers) < MAX_LEVELS[kind]:
        numbers = np.arange(numbers[0], numbers[-1] + 1)
    return [f"{number:.15g}" for number in numbers]


def _with_levels(column: pd.Series, kind: Kind, levels: list[str]) -> Output:
    labels = level_labels(pd.Series(levels, dtype=object)).tolist()
    if len(set(labels)) < len(labels):
        raise InputError(f"the levels of {column.name!r} name one of them twice: {', '.join(levels)}")
    if not 2 <= len(levels) <= MAX_LEVELS[kind]:
        where = first_cell(column, column.notna().to_numpy())
        allowed = "2" if kind == "binary" else f"from 2 to {MAX_LEVELS[kind]}"
        raise InputError(f"{where}, and is read as {kind}, but it has {len(levels):,} level(s) and must have {allowed}")
    note_near_twins(labels, column, "levels")
    numbers = _numbers(labels)
    return Output(kind=kind, levels=tuple(levels), values=() if numbers is None else tuple(numbers.tolist()))


def _note(column: pd.Series, output: Output, was_declared: bool) -> None:
    name = column.name
    levels = [repr(level[:40]) for level in output.levels]
    if output.kind == "binary":
        other = f"; {_kind_flag(name, 'binary:' + ','.join(output.levels[::-1]))} turns that round"
        other = (
            "" if was_declared else f"; for real numbers, give {_kind_flag(name, 'real')}" if output.values else other
        )
        notify(f"column {name!r} is binary, so {name}_mean is the probability of {levels[1]}, not {levels[0]}{other}")
    elif output.kind == "ordinal":
        notify(f"column {name!r} is ordinal, with the grades {' < '.join(levels)}")
    elif not was_declared:
        advice = f"if they have an order, list them from the lowest, as in {_kind_flag(name, _GRADES)}"
        notify(f"column {name!r} is a category, with the levels {', '.join(levels)}; {advice}")


def _numbers(labels: list[str]) -> np.ndarray | None:
    numbers = pd.to_numeric(pd.Series(labels, dtype=object).str.replace(",", "."), errors="coerce").to_numpy(float)
    return numbers if np.isfinite(numbers).all() else None


def _plain(spelling: str) -> str:
    """A level of yes or no without its decimals: 1.0 becomes 1."""
    return spelling[0] if spelling[0] in "01" else spelling
