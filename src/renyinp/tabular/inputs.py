"""Telling what an input column holds: numbers, dates or a category."""

import warnings

import numpy as np
import pandas as pd

from renyinp.data.columns import Column, labels
from renyinp.errors import InputError, Notice
from renyinp.tabular.dates import COMPACT, LIKE_A_DATE
from renyinp.tabular.numbers import place, tidied

MAX_LEVELS = 100
_SAMPLE = 2000
_LIKE_A_NUMBER = "[<>~≤≥$€£]? ?[+-]?[.,]?[0-9][0-9.,' \u00a0\u202f]*(?:e[+-]?[0-9]+)?%?"


def kind_of(column: pd.Series, is_category: bool) -> Column:
    """A column is what most of its values are, so that a stray `<0.5` is reported and makes no category of it."""
    if pd.api.types.is_datetime64_any_dtype(column) and not is_category:
        return Column(kind="date")
    if column.dtype.kind == "m" and not is_category:
        return Column(kind="duration")
    if not is_category and not isinstance(column.dtype, pd.CategoricalDtype):
        text = tidied(column.iloc[:: max(1, len(column) // _SAMPLE)])
        text = text[text != ""]
        if len(text) and (text.str.fullmatch(LIKE_A_DATE).mean() >= 0.5 or text.str.fullmatch(COMPACT).all()):
            return Column(kind="date")
        if column.dtype.kind in "iuf" or not len(text) or text.str.fullmatch(_LIKE_A_NUMBER).mean() >= 0.5:
            return Column()
        if (numbered := text.str.contains("[0-9]")).mean() > 0.5:
            message = f"column {column.name!r} has text such as {text[numbered].iloc[0][:60]!r}, so it is a category"
            warnings.warn(f"{message} with no order; write plain numbers or dates, or give --category", Notice, 2)
    levels = sorted(set(labels(pd.Series(column.dropna().unique()))) - {""})
    if not 0 < len(levels) <= MAX_LEVELS:
        raise InputError(
            f"{place(column, column.notna())}, so it is read as a category, "
            f"but it has {len(levels):,} levels and must have from 1 to {MAX_LEVELS}"
        )
    return Column(kind="category", levels=tuple(levels))


def level_numbers(column: pd.Series, kind: Column) -> np.ndarray:
    """Only an empty cell is missing here, since `none` and `NA` are real levels."""
    codes, distinct = pd.factorize(column)
    typed = pd.Series(distinct, dtype=object)
    return np.append(kind.numbers(typed.where(labels(typed) != "")), np.nan)[codes]


def filled_within_tasks(x: np.ndarray, task: np.ndarray) -> np.ndarray:
    """An input that never varies within a task need be typed in only one of its rows, as merged cells leave it."""
    if not np.isnan(x).any():
        return x
    grouped = pd.DataFrame(x).groupby(task)
    constant = (grouped.nunique() <= 1).all().to_numpy()
    # With no other input to run along, a blank is a mistake.
    return x if constant.all() else np.where(constant, grouped.transform("first").to_numpy(), x)


def axis_of(x: np.ndarray, task: np.ndarray, kinds: tuple[Column, ...]) -> int:
    """The first input that is no category and varies within a task."""
    varies = (x != x[np.unique(task, return_index=True)[1]][task]).any(0)
    return int(np.argmax([(not kind.levels) * (1 + each) for kind, each in zip(kinds, varies, strict=True)]))
