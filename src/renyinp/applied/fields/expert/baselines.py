"""The baselines of a model of fields. Each gets the model's rows, bounds and kinds of output."""

from dataclasses import replace
from functools import partial

from renyinp.applied.fields.expert.expert import FieldExpert
from renyinp.applied.fields.expert.kriging import drift_directions, kriged, plain_mean
from renyinp.applied.jobs.baselines import KRIGING, PLAIN_MEAN
from renyinp.applied.jobs.panel import Panel


def field_baselines(expert: FieldExpert) -> dict[str, Panel]:
    directions = drift_directions(expert.encoder.columns, expert.encoder.scales.centre)
    stand_ins = {KRIGING: partial(kriged, directions), PLAIN_MEAN: plain_mean}
    return {name: Panel((replace(expert, stand_in=each),)) for name, each in stand_ins.items()}  # type: ignore[arg-type]
