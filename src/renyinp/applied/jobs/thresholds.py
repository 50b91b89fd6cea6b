"""How likely a series is to be past a line at each row, and to have crossed it by then."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.declarations import by_output
from renyinp.applied.inputs.observations.levels import numbers_of_levels
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.spreadsheets.numbers import to_numbers
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.answers import Request, Statistics, many_paths
from renyinp.applied.jobs.columns import CHANCE, ResultColumn
from renyinp.applied.jobs.floors import note_floor
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.rows import Job
from renyinp.applied.jobs.summaries import Summaries
from renyinp.applied.refusals import refuse, subjects_of_kinds
from renyinp.errors import InputError, check_range, notify
from renyinp.method.distributions import Predictive
from renyinp.training.data.links import ABOVE, BELOW
from renyinp.training.data.schema import Output, TableSchema

MAX_THRESHOLDS = 20
_FEW_VALUES = 10
_PATHS = 1000
_LEAST_PATHS = 200
_MOST_FIRSTS = 25_000_000

Line = float | str
Lines = Mapping[str, Line | Sequence[Line]] | Line | Sequence[Line] | None


class Threshold(NamedTuple):
    output: int
    side: int
    value: float
    name: str
    """The threshold's name in a column, such as `above_3.5`."""

    @property
    def at_row(self) -> str:
        """The key of the chance of being past the line at a row. It names the output, as two may share a line."""
        return f"p_{self.name} of {self.output}"

    @property
    def by_then(self) -> str:
        return f"crossed_{self.name} of {self.output}"

    @property
    def words(self) -> str:
        return self.name.replace("_", " ", 1)

    def is_passed_by(self, values: np.ndarray) -> np.ndarray:
        return self.side * (values - self.value) > 0


def thresholds_of(schema: TableSchema, above: Lines, below: Lines, spelling: Spelling) -> list[Threshold]:
    found = []
    for side, word, given in ((ABOVE, "above", above), (BELOW, "below", below)):
        if given is not None and not isinstance(given, Mapping):
            if len(schema.y) > 1:
                raise InputError(f"with several outputs, say whose line it is, as in --{word} {schema.y[0]}=V")
            given = {schema.y[0]: given}
        for at, lines in enumerate(by_output(given or {}, schema.y)):
            for line in [] if lines is None else np.atleast_1d(np.array(lines, object)):
                refuse(subjects_of_kinds([schema.outputs[at].kind]), {f"--{word}": True})
                value, text = _read(line, f"--{word}", schema.y[at], schema.outputs[at], spelling)
                _check_reachable(schema.y[at], schema.outputs[at], side, word, value)
                found.append(Threshold(at, side, value, f"{word}_{text}"))
    check_range("the number of lines", len(found), 0, MAX_THRESHOLDS)
    return list(dict.fromkeys(found))


def _read(line: Line, flag: str, name: str, output: Output, spelling: Spelling) -> tuple[float, str]:
    """The line as a number, and as it is named."""
    option = f"{flag} {name}"
    if (
        isinstance(line, str)
        and "," in line
        and not output.levels
        and "," not in (spelling.decimal, spelling.remembered.decimal)
    ):
        raise InputError(f"{option} takes one plain number, not {line!r}; repeat it for several lines")
    cell = pd.Series([line], dtype=object, name=name)
    try:
        if output.is_numeric and output.kind != "binary":
            (value,) = to_numbers([cell], spelling).columns[0]
            text = np.format_float_positional(value, trim="-") if 1e-6 < abs(value) < 1e15 else f"{value:g}"
        else:
            (value,) = numbers_of_levels(cell, output)
            text = dict(zip(output.numbers, output.levels, strict=True)).get(value, "")
    except InputError:
        value = np.nan
    if np.isnan(value):
        allowed = f"one of {', '.join(output.levels)}" if output.levels else "a plain number, such as 1500 or 0.88"
        raise InputError(f"{option} needs {allowed}, not {line!r}")
    return float(value), text


def _check_reachable(name: str, output: Output, side: int, word: str, value: float) -> None:
    """Refuse a line that no value can pass. A chance of 0 "above the worst grade" would read as no risk of it."""
    if output.levels and not (side * (np.array(output.numbers) - value) > 0).any():
        end, before = output.levels[::-side][:2]
        raise InputError(
            f"no level of {name!r} is {word} {end!r}; for the probability of that one, give --{word} {name}={before}"
        )
    if output.kind == "count" and side == BELOW and value <= 0:
        raise InputError(f"no count is below 0; for the probability of 0, give --below {name}=1")


def threshold_statistics(thresholds: Sequence[Threshold]) -> Statistics:
    return {each.at_row: partial(_probability_past, each) for each in thresholds}


def _probability_past(threshold: Threshold, predictive: Predictive) -> Tensor:
    line = torch.tensor([threshold.value], dtype=torch.float64)
    return (predictive.log_above(line) if threshold.side == ABOVE else predictive.log_below(line)).exp()


def warn_of_thresholds(panel: Panel, observations: Observations, thresholds: Sequence[Threshold]) -> None:
    short = np.flatnonzero((observations.known_counts > 0) & (observations.known_counts < _FEW_VALUES))
    if thresholds and panel.needs_values and not panel.forecasts_new_series and len(short):
        reason = (
            f"from under {_FEW_VALUES} values, this model can only guess how far a series strays; a fitted one knows"
        )
        notify(f"don't trust small probabilities in {observations.listed(short)}: {reason}")
    # Under an assumed floor, a chance of exactly 0 is no finding.
    for line in thresholds:
        is_under_the_floor = line.value < 0 or (line.value == 0 and line.side == BELOW)
        if is_under_the_floor and any(panel.assumes_a_floor(expert, line.output) for expert in panel.experts):
            values = observations.y[:, line.output]
            never_negative = np.setdiff1d(observations.series[values >= 0], observations.series[values < 0])
            note_floor(observations, line.output, never_negative)


def threshold_columns(thresholds: Sequence[Threshold], crossed: bool) -> list[ResultColumn]:
    columns = []
    for each in thresholds:
        columns.append(
            ResultColumn(each.output, f"p_{each.name}", each.at_row, f"chance of being {each.words}", CHANCE)
        )
        if crossed:
            title = f"chance of having been {each.words}"
            columns.append(ResultColumn(each.output, f"crossed_{each.name}", each.by_then, title, CHANCE))
    return columns


def crossings(
    panel: Panel,
    job: Job,
    thresholds: Sequence[Threshold],
    found: Summaries,
    request: Request,
    past_counts: bool,
) -> Summaries:
    """For each row of the result, the probability that some value up to it is past each line.

    A blank takes its value from coherent paths. A known value counts as itself, if `past_counts`.
    """
    observations = job.observations
    asked = job.asked
    series = observations.series
    axis = observations.axis
    is_open = np.isnan(observations.y[:, [each.output for each in thresholds]]).any(1)
    splits = [split._replace(query=split.query[is_open[split.query]]) for split in job.splits]
    routes = panel.routes(observations, splits)
    count = int(np.clip(_MOST_FIRSTS // (len(observations.names) * len(thresholds)), _LEAST_PATHS, _PATHS))
    firsts = np.full((len(thresholds), len(observations.names), count), np.inf)
    for answer in many_paths(panel, observations, routes, request.with_paths(count), effort=2):
        for threshold, first in zip(thresholds, firsts, strict=True):
            is_blank = np.isnan(observations.y[answer.rows, threshold.output])
            rows = answer.rows[is_blank]
            is_past = threshold.is_passed_by(answer.paths[:, is_blank, threshold.output].T)
            np.minimum.at(first, series[rows], np.where(is_past, axis[rows, None], np.inf))

    places = observations.by_series(np.lexsort([axis[asked], series[asked]]), series[asked])
    crossed = {}
    for threshold, first in zip(thresholds, firsts, strict=True):
        known = _known_crossings(observations, threshold, past_counts)
        np.minimum.at(first, series[known], axis[known, None])
        exact = found[threshold.at_row][:, threshold.output] * np.isnan(observations.y[asked, threshold.output])
        chances = np.zeros_like(found[threshold.at_row])
        for own, times in zip(places, np.sort(first), strict=True):
            # Paths can't show a chance below one in their number, but it is never less than that of any one row.
            of_paths = times.searchsorted(axis[asked[own]], "right") / count
            chances[own, threshold.output] = np.maximum(of_paths, np.maximum.accumulate(exact[own]))
        crossed[threshold.by_then] = chances
    return crossed


def _known_crossings(observations: Observations, threshold: Threshold, past_counts: bool) -> np.ndarray:
    """The rows whose known value is surely past the line, or none unless `past_counts`."""
    values = observations.y[:, threshold.output]
    sides = np.zeros(len(values)) if observations.sides is None else observations.sides[:, threshold.output]
    is_past = threshold.is_passed_by(values) | ((sides == threshold.side) & (values == threshold.value))
    rows = np.flatnonzero(is_past & (sides != -threshold.side))
    if len(rows):
        name = observations.schema.y[threshold.output]
        line = threshold.words
        outcome = "from there on, it has surely crossed" if past_counts else "only the new steps count as a crossing"
        notify(f"{name!r} has been {line} already in {observations.listed(observations.series[rows])}; {outcome}")
    return rows if past_counts else rows[:0]
