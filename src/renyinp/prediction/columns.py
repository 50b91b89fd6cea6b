"""The columns that a result has for each kind of output."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.data.schema import Output, TableSchema
from renyinp.distributions import Predictive
from renyinp.distributions.discrete import LevelPredictive
from renyinp.distributions.linked import parts_of
from renyinp.observations.levels import as_given
from renyinp.prediction.answers import Statistics
from renyinp.prediction.summaries import Summaries

Columns = dict[str, Callable[[Summaries], ArrayLike]]
"""By name, how each is taken from the statistics."""


def level_name(place: int) -> str:
    return f"level{place}"


def level_statistics(schema: TableSchema) -> Statistics:
    """The probability of each output's first level, of its second, and so on. It is 0 where there is no such level."""
    most = max(len(output.levels) for output in schema.outputs)
    return {level_name(place): partial(_probability, place) for place in range(most)}


def _probability(place: int, predictive: Predictive) -> Tensor:
    parts = parts_of(predictive)
    found = torch.zeros(*predictive.components.means.shape[1:-1], len(parts), dtype=torch.float64)
    for at, part in enumerate(parts):
        if isinstance(part, LevelPredictive) and place < len(part.levels):
            found[..., at] = part.probabilities[..., place]
    return found


def level_probabilities(found: Summaries, at: int, output: Output) -> np.ndarray:
    """As [rows, levels]."""
    return np.column_stack([found[level_name(place)][:, at] for place in range(len(output.levels))])


def result_columns(schema: TableSchema, quantiles: Sequence[str], paths: Sequence[str]) -> Columns:
    """A category has no order, so in place of a mean, a std and quantiles it gets its likeliest level."""
    columns: Columns = {}
    for at, (name, output) in enumerate(zip(schema.y, schema.outputs, strict=True)):
        if output.kind == "category":
            columns[f"{name}_likeliest"] = partial(_likeliest, at, output)
        else:
            columns |= {f"{name}_{each}": partial(as_it_is, each, at) for each in ("mean", "std")}
            columns |= {f"{name}_{each}": partial(_as_a_value, each, at, output) for each in quantiles}
        for place, level in enumerate(output.levels if output.kind != "binary" else ()):
            columns[f"{name}_p_{level}"] = partial(as_it_is, level_name(place), at)
        columns |= {f"{name}_{each}": partial(_as_a_value, each, at, output) for each in paths}
    return columns


def as_it_is(statistic: str, at: int, found: Summaries) -> np.ndarray:
    return found[statistic][:, at]


def _as_a_value(statistic: str, at: int, output: Output, found: Summaries) -> ArrayLike:
    return as_given(found[statistic][:, at], output)


def _likeliest(at: int, output: Output, found: Summaries) -> ArrayLike:
    return as_given(np.array(output.numbers)[level_probabilities(found, at, output).argmax(1)], output)
