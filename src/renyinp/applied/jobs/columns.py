"""The columns that a result has for each kind of output."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.applied.inputs.observations.levels import as_given
from renyinp.applied.jobs.answers import Statistics
from renyinp.applied.jobs.summaries import Summaries, path_names, quantile_name
from renyinp.method.distributions import Predictive
from renyinp.method.distributions.discrete import LevelPredictive
from renyinp.method.distributions.linked import parts_of
from renyinp.training.data.schema import Output, TableSchema

VALUE = "value"
MEAN = "mean"
SPREAD = "spread"
CHANCE = "chance"


class ResultColumn(NamedTuple):
    output: int
    suffix: str
    statistic: str
    """The column's key in the summaries."""
    title: str
    """The column's name in words, for a plot."""
    kind: str = VALUE
    """What the column holds. Only a `VALUE` is something that the output can take, such as a grade."""

    def name(self, schema: TableSchema) -> str:
        return f"{schema.y[self.output]}_{self.suffix}"

    def typed(self, schema: TableSchema, numbers: np.ndarray) -> ArrayLike:
        return as_given(numbers, schema.outputs[self.output]) if self.kind == VALUE else numbers


def result_columns(schema: TableSchema, quantiles: Sequence[float], samples: int = 0) -> list[ResultColumn]:
    """The result's columns. A category has no order, so it gets its likeliest level and no mean, std or quantiles."""
    columns = []
    for at, output in enumerate(schema.outputs):
        if output.kind == "category":
            columns.append(ResultColumn(at, "likeliest", "likeliest", "likeliest level"))
        else:
            mean = f"chance of {output.levels[1]}" if output.kind == "binary" else "mean"
            columns.append(ResultColumn(at, "mean", "mean", mean, CHANCE if output.kind == "binary" else MEAN))
            columns.append(ResultColumn(at, "std", "std", "standard deviation", SPREAD))
            for level in dict.fromkeys(quantiles):
                columns.append(
                    ResultColumn(at, quantile_name(level), quantile_name(level), f"{100 * level:g}% quantile")
                )
        for place, name in enumerate(output.levels if output.kind != "binary" else ()):
            columns.append(ResultColumn(at, f"p_{name}", level_name(place), f"chance of {name}", CHANCE))
        columns += [
            ResultColumn(at, name, name, f"sample {number}") for number, name in enumerate(path_names(samples), 1)
        ]
    return columns


def result_frame(schema: TableSchema, columns: Sequence[ResultColumn], found: Summaries) -> pd.DataFrame:
    return pd.DataFrame(
        {each.name(schema): each.typed(schema, found[each.statistic][:, each.output]) for each in columns}
    )


def level_name(place: int) -> str:
    return f"level{place}"


def level_statistics(schema: TableSchema) -> Statistics:
    """The probability of each output's first level, of its second, and so on. It is 0 where there is no such level."""
    most = max(len(output.levels) for output in schema.outputs)
    statistics: Statistics = {level_name(place): partial(_probability, place) for place in range(most)}
    has_a_category = any(output.kind == "category" for output in schema.outputs)
    return statistics | ({"likeliest": likeliest} if has_a_category else {})


def _probability(place: int, predictive: Predictive) -> Tensor:
    parts = parts_of(predictive)
    found = torch.zeros(*predictive.components.means.shape[1:-1], len(parts), dtype=torch.float64)
    for at, part in enumerate(parts):
        if isinstance(part, LevelPredictive) and place < len(part.levels):
            found[..., at] = part.probabilities[..., place]
    return found


def level_probabilities(found: Summaries, at: int, output: Output) -> np.ndarray:
    """The probabilities of one output's levels, as [rows, levels]."""
    return np.column_stack([found[level_name(place)][:, at] for place in range(len(output.levels))])


def likeliest(predictive: Predictive) -> Tensor:
    """The likeliest level of a category, and the median of any other output."""
    return torch.cat([*map(_likeliest, parts_of(predictive))], -1)


def _likeliest(part: Predictive) -> Tensor:
    if isinstance(part, LevelPredictive) and not part.is_ordered:
        return part.levels[part.probabilities.argmax(-1, keepdim=True)]
    return part.quantile(0.5).double()
