"""Slips in a sheet of runs, or in a file of factors, that would otherwise pass for something new."""

import re
from difflib import get_close_matches

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.factors.learning import Spellings
from renyinp.applied.experiments.factors.runs import in_the_users_terms
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.spreadsheets.cells import column_key, first_cell
from renyinp.errors import InputError, notify
from renyinp.training.data.schema import TableSchema

_ALIKE = 0.85


def check_new_levels(trained: TableSchema, spellings: Spellings) -> None:
    for name, kind in zip(trained.x, trained.inputs, strict=True):
        spelt = spellings.get(column_key(name), {})
        for level in sorted({*spelt} - {*kind.levels}) if kind.levels else ():
            for known in get_close_matches(level, kind.levels, 1, _ALIKE):
                question = f"{name!r} has the new level {spelt[level]!r}; did you mean {spelt.get(known, known)!r}?"
                if _without_gaps(level) == _without_gaps(known):
                    raise InputError(f"{question} Spell it so, or else give it another name")
                notify(question)


def check_made_runs(runs: Observations, domain: Domain, spellings: Spellings) -> None:
    """Note the runs that lie outside the stated factors, and refuse one whose shares are far from their sum."""
    settings = pd.DataFrame(runs.x, runs.labels, list(runs.schema.x))
    for limit in domain.space.limits:
        totals = settings[list(limit.weights)] @ pd.Series(limit.weights)
        if limit.low and limit.low == limit.high and (is_wrong := (totals / limit.low - 1).abs() > 0.5).any():
            first = next(iter(limit.weights))
            raise InputError(f"{first_cell(settings[first], is_wrong.to_numpy())}, in a run far from {limit.text}")
    typed = in_the_users_terms(runs.x, runs.schema, spellings).set_axis(runs.labels)
    for scale in domain.scales:
        values = runs.x[:, scale.column]
        is_within = scale.allows(values) if scale.factor.levels else values.clip(*scale.ends) == values
        if (is_outside := ~is_within & ~np.isnan(values)).any():
            where = first_cell(typed[scale.factor.name], is_outside)
            notify(f"{where}, which the factors don't allow; that run still counts, so check it for a typo")


def _without_gaps(level: str) -> str:
    """
    >>> _without_gaps("x-phos 2"), _without_gaps("(-)-diop")
    ('xphos2', '(-)-diop')
    """
    return re.sub(r"(?<=\w)[-_ ](?=\w)", "", level)
