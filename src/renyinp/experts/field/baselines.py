"""The baselines of a model of fields. Each gets the model's rows, bounds and kinds of output."""

from dataclasses import replace
from functools import partial

from renyinp.experts.field.expert import FieldExpert
from renyinp.experts.field.kriging import drift_directions, kriged, plain_mean
from renyinp.experts.panel import Panel
from renyinp.jobs.baselines import KRIGING, PLAIN_MEAN


def field_baselines(expert: FieldExpert) -> dict[str, Panel]:
    directions = drift_directions(expert.encoder.columns, expert.encoder.scales.centre)
    stand_ins = {KRIGING: partial(kriged, directions), PLAIN_MEAN: plain_mean}
    return {name: Panel((replace(expert, stand_in=each),)) for name, each in stand_ins.items()}  # type: ignore[arg-type]
