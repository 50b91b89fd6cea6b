"""Fields that follow one another: their stations as series in time, and the fields that come next."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.survey import Axes, Survey
from renyinp.applied.inputs.grids.tables import zones_of_time
from renyinp.applied.inputs.observations.horizon import MAX_HORIZON
from renyinp.applied.inputs.observations.observations import ONLY_SERIES, Observations
from renyinp.applied.inputs.observations.tables import ParsedTable
from renyinp.applied.inputs.observations.timetable import Timetable
from renyinp.errors import check_range


def by_station(survey: Survey, table: ParsedTable) -> tuple[ParsedTable, np.ndarray]:
    """The same rows with a series for each station, and the number of each station's sequence of fields."""
    observations = survey.observations
    keys, series = np.unique(np.column_stack([observations.series, observations.x[:, :2]]), axis=0, return_inverse=True)
    runs = keys[:, 0].astype(int)
    prefixes = [f"{name} / " if survey.columns.task else "" for name in observations.names]
    names = [f"{prefixes[run]}{east:g} / {north:g}" for run, (east, north) in zip(runs, keys[:, 1:], strict=True)]
    schema = observations.schema.replace(task=(*survey.columns.task, *survey.columns.space))
    stations = replace(observations.regrouped(series.ravel(), names), schema=schema)
    zones = zones_of_time(table)
    return replace(table, observations=stations, zones={} if zones is None else {schema.along: zones}), runs


def with_next_fields(survey: Survey, horizon: int, step: str | float | None) -> tuple[Survey, Axes, np.ndarray]:
    """The survey with `horizon` blank fields after each sequence's last known one; their layout; their numbers.

    On a grid, the new fields have the further inputs of the last known one.
    """
    check_range("horizon", horizon, 1, MAX_HORIZON)
    fields = np.flatnonzero(survey.has_values)
    runs, series = np.unique(survey.runs[fields], return_inverse=True)
    timetable = Timetable(_one_row_a_field(survey, fields, series), step)
    timetable.check_regular()
    lasts = fields[[rows[-1] for rows in timetable.known]].repeat(horizon)
    times = np.concatenate([timetable.after_origin(at, np.arange(1, horizon + 1)) for at in range(len(runs))])
    axes = _axes_ahead(survey, lasts, times)
    blank_blocks = [_blank(survey, survey.blocks[last]) for last in lasts] if survey.blocks else []
    extended = replace(
        survey,
        axes=survey.axes._replace(frame=pd.concat([survey.axes.frame, axes.frame], ignore_index=True)),
        runs=np.append(survey.runs, survey.runs[lasts]),
        times=np.append(survey.times, times),
        blocks=(*survey.blocks, *blank_blocks),
    )
    return extended, axes, len(survey.times) + np.arange(len(times))


def _one_row_a_field(survey: Survey, fields: np.ndarray, series: np.ndarray) -> Observations:
    columns = survey.columns
    schema = columns.table_schema.replace(
        x=columns.time, kinds=columns.kinds[-1:], along=0, y=["value"], output_kinds=()
    )
    rows = Observations.of_numbers(schema, survey.times[fields, None], np.zeros((len(fields), 1)))
    names = [survey.observations.names[run] for run in np.unique(survey.runs[fields])]
    return rows.regrouped(series, names if len(names) > 1 else [ONLY_SERIES])


def _axes_ahead(survey: Survey, lasts: np.ndarray, times: np.ndarray) -> Axes:
    """The layout of future fields. Their dates are counted on from the last one, and so stay in its calendar."""
    frame = survey.axes.frame.iloc[lasts].reset_index(drop=True)
    name = next((label for label in frame if str(label).lower() == survey.columns.time[0].lower()), frame.columns[-1])
    if survey.columns.kinds[-1].kind != "date":
        frame[name] = times if (times % 1).any() else times.astype(np.int64)
    elif hasattr(frame[name].iloc[0], "calendar"):
        gaps = times - survey.times[lasts]
        frame[name] = [last + timedelta(seconds=gap) for last, gap in zip(frame[name], gaps, strict=True)]
    else:
        frame[name] = pd.to_datetime(times, unit="s")
    dimension = str(name) if frame.shape[1] == 1 else "field"
    return Axes({dimension: len(frame)}, {str(label): (dimension, frame[label].to_numpy()) for label in frame}, frame)


def _blank(survey: Survey, block: np.ndarray) -> np.ndarray:
    return np.where(np.arange(block.shape[1]) < len(survey.columns.inputs), block, np.nan)
