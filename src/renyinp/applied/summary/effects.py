"""Each input's effect: what a model expects of a new series as that input changes and the others stay typical."""

import warnings

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.single import predictive_of
from renyinp.applied.models.base import Model
from renyinp.applied.summary.ranges import InputRanges
from renyinp.errors import Notice
from renyinp.training.scores.metrics import INTERVAL

COLUMNS = ["output", "input", "value", "expected", "low", "high"]


def effects_of(model: Model, ranges: InputRanges) -> pd.DataFrame:
    """A row for each output, input and value of that input. Categories have no order, and so no row as outputs.

    `expected` is the median of a real output, and the mean of any other. `low` and `high` end a 90% interval.
    """
    schema = ranges.schema
    curves = {at: ranges.along(at) for at in ranges.shown}
    x = np.vstack(list(curves.values()))
    observations = Observations.of_numbers(schema, x, np.full((len(x), len(schema.y)), np.nan))
    every_row = Split(0, observations.known, np.arange(len(x)))
    # A note on made-up rows, such as one at sea, would say nothing of the user's data.
    with warnings.catch_warnings(action="ignore", category=Notice):
        predictive = predictive_of(model.panel_for(observations), observations, every_row, None, 0)
    means = predictive.mean.numpy()
    low, medians, high = (predictive.quantile(level).numpy() for level in (INTERVAL[0], 0.5, INTERVAL[1]))

    names = [schema.x[at] for at, rows in curves.items() for _ in rows]
    values = [value for at, rows in curves.items() for value in ranges.in_its_terms(at, rows[:, at])]
    inputs = pd.DataFrame({"input": names, "value": pd.Series(values, dtype=object)})
    parts = []
    for at, (name, output) in enumerate(zip(schema.y, schema.outputs, strict=True)):
        if output.kind == "category":
            continue
        expected = medians if output.kind == "real" else means
        interval = {} if output.levels else {"low": low[:, at], "high": high[:, at]}
        parts.append(inputs.assign(output=name, expected=expected[:, at], **interval))
    return (pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()).reindex(columns=COLUMNS)
