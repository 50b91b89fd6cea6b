"""The step of each series of a table, and the times that lie whole steps before or after its origin."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from renyinp.applied.inputs.observations.holidays import HolidayCalendar, Holidays, calendar_of
from renyinp.applied.inputs.observations.lattice import TIMES_FOR_AN_OWN_STEP, TOLERANCE
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.steps import DAY, SAME_DAY, Step, named_step
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY
from renyinp.errors import InputError


class Timetable:
    """Each series' step and origin. The step is from its known rows, or else all its rows, or else the table's.

    A series' origin is its last step up to its place among `ends`, or else its last known row.
    The origin of a series with no known row is the step before its first blank one.
    """

    def __init__(
        self, observations: Observations, step: str | float | None = None, ends: np.ndarray | None = None
    ) -> None:
        schema = observations.schema
        if schema.inputs[schema.along].levels:
            raise InputError("a forecast needs an input of numbers or dates to run along")
        self.observations = observations
        self.is_time = schema.inputs[schema.along].kind != "number"
        self.known = observations.by_series(observations.known)
        self.given = None if step is None else named_step(str(step), self.is_time, schema.x[schema.along])
        self.last_known = observations.last_known
        self.ends = self.last_known if ends is None else np.where(np.isnan(self.last_known), np.nan, ends)

    @cached_property
    def steps(self) -> list[Step | None]:
        """The step of each series, or None where its times are irregular."""
        if self.given is not None:
            # A month is the series' own month, where that ends on the last business day.
            is_a_month = self.given.calendar == SAME_DAY
            return [own if is_a_month and self._is_like_the_given(own) else self.given for own in self._own_steps]
        sizes: Counter[Step] = Counter()
        for own, rows in zip(self._own_steps, self.known, strict=True):
            if own is not None:
                sizes[own] += len(rows)
        usual = sizes.most_common(1)[0][0] if sizes else self._step_of_short_series()
        return [self._completed(own, usual, rows) for own, rows in zip(self._own_steps, self.known, strict=True)]

    @cached_property
    def slack(self) -> np.ndarray:
        """For each series, how far a time may lie from a step and still be on it."""
        return TOLERANCE * np.array([step.length if step else 0 for step in self.steps])

    def check_regular(self) -> None:
        observations = self.observations
        irregular = [series for series, step in enumerate(self.steps) if step is None and len(self.known[series])]
        if not irregular:
            return
        name = observations.schema.x[observations.schema.along]
        where = observations.listed(np.array(irregular))
        is_repeated = (np.diff(observations.axis[self.known[irregular[0]]]) == 0).any()
        if len(observations.schema.x) > 1 and not self.is_time:
            raise InputError(
                f"the series run along {name!r}, which has no regular step in {where}; "
                "give the time as an --x, whole in one column"
            )
        if is_repeated:
            raise InputError(
                f"column {name!r} repeats a value in {where}; if these are several series give --task, "
                "and if they are parts of one total add them up first"
            )
        raise InputError(
            f"column {name!r} has no regular step in {where}; if an absent row means 0, as a day with no sales does, "
            "add those rows, and otherwise give a step with --step"
        )

    def with_another_step(self) -> np.ndarray:
        """The series that have a regular step of their own, of another length than the one given."""
        if self.given is None:
            return np.array([], int)
        return np.flatnonzero([own is not None and not self._is_like_the_given(own) for own in self._own_steps])

    def after_origin(self, series: int, steps: np.ndarray) -> np.ndarray:
        """The places on the axis that lie some steps after a series' origin."""
        return self._after_last(series, steps + self._steps_to_origin[series])

    def steps_until(self, series: int, place: float) -> int:
        """How many steps a place lies after a series' origin."""
        return self._steps_from_last(series, place) - self._steps_to_origin[series]

    @cached_property
    def _own_steps(self) -> list[Step | None]:
        """The step that each series shows by itself. Its blank rows may show a calendar that a few known ones don't."""
        steps = []
        for known, rows in zip(self.known, self._every_row, strict=True):
            first, second = (known, rows) if len(known) >= LEAST_HISTORY else (rows, known)
            steps.append(self._step_of(first) or self._step_of(second) if len(known) >= TIMES_FOR_AN_OWN_STEP else None)
        return steps

    @cached_property
    def _every_row(self) -> list[np.ndarray]:
        return self.observations.by_series(self.observations.order)

    def _anchor(self, series: int) -> np.ndarray:
        """The row from which steps are counted."""
        return self.known[series][-1:] if len(self.known[series]) else self._every_row[series][:1]

    @cached_property
    def _steps_to_origin(self) -> list[int]:
        counts = [0 if len(rows) else -1 for rows in self.known]
        for series in np.flatnonzero(self.ends > self.last_known).tolist():
            nearest = self._steps_from_last(series, self.ends[series])
            # Numbers such as 2024.083 are rounded, but 31 March is not 1 April.
            latest = self.ends[series] + (1e-6 if self.is_time else self.slack[series])
            counts[series] = max(0, nearest - int(self._after_last(series, np.array([nearest]))[0] > latest))
        return counts

    def _after_last(self, series: int, steps: np.ndarray) -> np.ndarray:
        step = self.steps[series]
        last = self._anchor(series)
        observations = self.observations
        assert step is not None
        times = step.after(step.among(observations.times(last))[0], steps)
        if not self.is_time:
            return np.round(times - observations.origins[series], 9 - int(np.log10(step.length)))
        if step.follows_the_clock and observations.zones is not None:
            times = observations.zones.select(last).to_utc(times)
        return times - observations.origins[series]

    def _steps_from_last(self, series: int, place: float) -> int:
        step = self.steps[series]
        last = self._anchor(series)
        observations = self.observations
        assert step is not None
        time = np.array([place + observations.origins[series]])
        if step.follows_the_clock and observations.zones is not None:
            time = observations.zones.select(last).to_local_at_any_time(time)
        return step.until(step.among(observations.times(last))[0], time[0])

    def _step_of(self, rows: np.ndarray) -> Step | None:
        lattice = self.observations.lattice_of(rows)
        return lattice and lattice.step

    def _step_of_short_series(self) -> Step | None:
        return self._step_of(max(self._every_row, key=len)) or self._step_of(max(self.known, key=len))

    def _is_like_the_given(self, own: Step | None) -> bool:
        return own is not None and self.given is not None and abs(own.length / self.given.length - 1) <= TOLERANCE

    def _completed(self, own: Step | None, usual: Step | None, rows: np.ndarray) -> Step | None:
        """A series' step: the table's `usual` one if it fits and the series is too short to show its own calendar."""
        if own is None:
            # A series that repeats a time is no sparse one, but a mistake.
            return usual if np.diff(self.observations.axis[rows]).all() else None
        if usual is None or own == usual or own.closed or abs(own.length / usual.length - 1) > TOLERANCE:
            return own
        times = usual.among(self.observations.times(rows))
        is_on_it = not usual.is_closed(times).any() and not (usual.count(times[-1], times) % 1).any()
        return usual if is_on_it and (usual.closed or usual.calendar) else own


def with_holidays(
    observations: Observations, place: str | None, calendar: HolidayCalendar | None = None
) -> Observations:
    """The observations, with a place's holidays on each series' own step. A calendar that they have for it stays."""
    place = (place or "").strip().upper()
    if not place or (observations.holidays and observations.holidays.place == place):
        return observations
    schema = observations.schema
    if schema.inputs[schema.along].kind != "date":
        raise InputError(f"--holidays needs dates, but column {schema.x[schema.along]!r} holds none")
    steps = [step or Step(DAY) for step in Timetable(observations).steps]
    return replace(observations, holidays=Holidays(place, calendar or calendar_of(place), steps))
