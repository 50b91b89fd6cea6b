"""Inferring the factors and their limits from a table of runs."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.space import Factor, Limit, Space
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.columns import level_labels
from renyinp.applied.inputs.observations.frames import UserFrame
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.spreadsheets.cells import tidy_name

Spellings = Mapping[str, Mapping[str, str]]
"""For each category, by its name: from a level as a model knows it, to the user's own spelling."""

_MOST_LISTED = 12
_REPEATS = 3
"""A pattern counts as meant once each of its settings has been seen this often, on average."""
_MOSTLY = 0.8
_DECADES = 100
_ROUNDING = 0.03
"""How much the sum of some shares may vary, beside how much they do."""


def are_campaigns(observations: Observations) -> bool:
    """Whether the series are sets of runs, rather than courses in time.

    A course has one row to a time. Its times are regular, or else its other inputs change only by degrees.
    """
    schema = observations.schema
    is_varied = varies_within_series(observations.x, observations.series)
    if schema.inputs[schema.along].levels or is_varied.sum() < 2:
        return bool(schema.inputs[schema.along].levels)
    order = observations.order
    changes = np.diff(observations.x[order], axis=0)[np.diff(observations.series[order]) == 0]
    steps = changes[:, schema.along]
    if (steps == 0).mean() > 1 - _MOSTLY:
        return bool(is_varied.sum() > 2 or len(np.unique(observations.axis)) <= _MOST_LISTED)
    if np.isclose(steps, np.median(steps), rtol=0.02).mean() >= _MOSTLY:
        return False
    # Shares of a mixture fall as the first one rises, so each input's line along that is taken out.
    centred = observations.x - pd.DataFrame(observations.x).groupby(observations.series).transform("mean").to_numpy()
    centred = np.nan_to_num(centred)
    slopes = np.linalg.lstsq(centred[:, [schema.along]], centred)[0]
    variances = (centred - centred[:, [schema.along]] @ slopes).var(0)
    is_free = is_varied & (variances > _ROUNDING**2 * centred.var(0))
    # Between rows in no order, the mean square of a change is twice the variance.
    jumps = np.nanmean(changes[:, is_free] ** 2, 0)
    return bool(is_free.any() and (jumps > 2 * _MOSTLY * variances[is_free]).all())


def are_factors(observations: Observations) -> bool:
    """Whether the inputs are things that could be set."""
    schema = observations.schema
    are_plain = all(kind.kind in ("number", "category") for kind in schema.inputs)
    return are_plain and schema.align == "none" and not schema.has_exposure


def spellings_in(source: UserFrame, names: Sequence[str]) -> dict[str, dict[str, str]]:
    """The user's spelling of each level in the named columns that the table has: the most frequent one."""
    found = {}
    for name in filter(source.has, names):
        counts = source.column(name).value_counts().loc[lambda counts: counts > 0]
        cells = pd.Series(counts.index[::-1], dtype=object)
        pairs = zip(level_labels(cells), map(tidy_name, cells), strict=True)
        found[name] = {label: spelt for label, spelt in pairs if label}
    return found


def space_of(observations: Observations, spellings: Spellings) -> Space:
    """The space whose factors are the inputs that change within a campaign, and don't just describe a level."""
    schema = observations.schema
    is_varied = varies_within_series(observations.x, observations.series)
    runs = pd.DataFrame(observations.x, columns=list(schema.x)).loc[:, is_varied].drop_duplicates()
    levels = {
        name: [spellings.get(name, {}).get(level, level) for level in kind.levels]
        for name, kind in zip(schema.x, schema.inputs, strict=True)
    }
    factors: list[Factor] = []
    explained: set[str] = set()
    for name in sorted(runs.columns, key=lambda name: -len(levels[name])):
        if name in explained:
            continue
        if levels[name]:
            others = [other for other in runs.columns if other not in {name, *(each.name for each in factors)}]
            factors.append(_category(name, runs, others, levels, len(observations.x)))
            explained.update(factors[-1].descriptions)
        else:
            factors.append(_number(name, observations.x[:, schema.x.index(name)], len(observations.names)))
    numbers = runs[[factor.name for factor in factors if not factor.levels]].dropna().drop_duplicates()
    factors.sort(key=lambda factor: schema.x.index(factor.name))
    return Space(factors=tuple(factors), limits=_shares(numbers))


def _category(name: str, runs: pd.DataFrame, others: list[str], levels: dict[str, list[str]], rows: int) -> Factor:
    by_level = runs.groupby(name)
    codes = by_level.size().index.astype(int).tolist()
    descriptions: dict[str, tuple[float | str | None, ...]] = {}
    for other in others if rows >= _REPEATS * len(codes) else ():
        if by_level[other].nunique().max() == 1:
            values = [None if np.isnan(value) else value for value in by_level[other].first()]
            words: dict = dict(enumerate(levels[other]))
            descriptions[other] = tuple(words.get(value, value) for value in values)
    return Factor(name=name, levels=tuple(levels[name][code] for code in codes), descriptions=descriptions)


def _number(name: str, values: np.ndarray, campaigns: int) -> Factor:
    """A numeric factor: a list if a few values recur, except a single design's round numbers, or else a range."""
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    are_round = all(float(f"{value:.3g}") == value for value in distinct[: _MOST_LISTED + 1])
    recur = len(distinct) <= min(_MOST_LISTED, len(values) / _REPEATS)
    if recur and (campaigns > 1 or not are_round):
        return Factor(name=name, values=distinct.tolist())
    low, near, middle, high = np.quantile(distinct, [0, 0.25, 0.5, 1]).tolist()
    is_logarithmic = 0 < _DECADES * low <= high and middle < high / 5 and near < high / 20
    return Factor(name=name, low=low, high=high, step=int(not (distinct % 1).any()), is_logarithmic=is_logarithmic)


def _shares(runs: pd.DataFrame) -> tuple[Limit, ...]:
    """The groups of factors whose sum never changes. Each such factor falls by 1 when another rises by 1."""
    if len(runs) < runs.shape[1] + _REPEATS:
        return ()
    centred = runs - runs.mean()
    limits: dict[tuple[str, ...], Limit] = {}
    for name in runs:
        others = centred.drop(columns=name)
        slopes = np.linalg.lstsq(others, centred[name])[0]
        group = tuple(each for each in runs.columns if each == name or each in others.columns[slopes.round() == -1])
        totals = runs[list(group)].sum(axis=1)
        if len(group) > 1 and totals.std() <= _ROUNDING * runs[list(group)].std().min():
            total = float(f"{totals.median():.6g}")
            text = f"{' + '.join(group)} = {total:g}"
            limits[group] = Limit(text=text, weights=dict.fromkeys(group, 1), low=total, high=total)
    return tuple(limits.values())
