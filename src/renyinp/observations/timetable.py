"""The step of each series of a table, and the times that lie whole steps before or after its last known row."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from renyinp.errors import InputError
from renyinp.observations.lattice import MONTH, TOLERANCE, lattice_of
from renyinp.observations.steps import TIMES_FOR_AN_OWN_STEP, Step, step_of
from renyinp.observations.tables import ParsedTable
from renyinp.spreadsheets.zones import Zones

_UNITS = {
    "second": Step("millisecond", 1000),
    "minute": Step("millisecond", 60_000),
    "hour": Step("millisecond", 3_600_000),
    "day": Step("day"),
    "business-day": Step("business day"),
    "week": Step("day", 7),
    "month": Step("month"),
    "month-end": Step("month", 1, 30),
    "quarter": Step("month", 3),
    "year": Step("month", 12),
}


class Timetable:
    """A series' step is found from its known rows. One that shows none takes the commonest of the table."""

    def __init__(self, table: ParsedTable, step: str | float | None = None) -> None:
        self.observations = observations = table.observations
        schema = observations.schema
        if schema.inputs[schema.along].levels:
            raise InputError("a forecast needs an input of numbers or dates to run along")
        self.is_time = schema.inputs[schema.along].kind != "number"
        self.zones = table.zones.get(schema.along) or Zones(np.broadcast_to(np.nan, len(observations.x)))
        self.known = observations.by_series(observations.known)
        self.given = None if step is None else _named_step(str(step), self.is_time, schema.x[schema.along])
        self._steps_by_times: dict[bytes, Step | float | None] = {}

    @cached_property
    def steps(self) -> list[Step | float | None]:
        """None for a series whose times are irregular."""
        if self.given is not None:
            return [self.given] * len(self.known)
        own = [self._step_of(rows) if len(rows) >= TIMES_FOR_AN_OWN_STEP else None for rows in self.known]
        found = [step for step in own if step is not None]
        usual = Counter(found).most_common(1)[0][0] if found else self._step_of(max(self.known, key=len))
        axis = self.observations.axis
        # A series that repeats a time is no sparse one, but a mistake.
        return [
            step or (usual if np.diff(axis[rows]).all() else None) for rows, step in zip(self.known, own, strict=True)
        ]

    @cached_property
    def slack(self) -> np.ndarray:
        """For each series, how far a time may lie from a step and still be on it."""
        return TOLERANCE * np.array([_length(step) for step in self.steps])

    def check_regular(self) -> None:
        observations = self.observations
        irregular = [series for series, step in enumerate(self.steps) if step is None and len(self.known[series])]
        if not irregular:
            return
        name, where = observations.schema.x[observations.schema.along], observations.listed(np.array(irregular))
        is_repeated = (np.diff(observations.axis[self.known[irregular[0]]]) == 0).any()
        if len(observations.schema.x) > 1 and not self.is_time:
            raise InputError(
                f"the series run along {name!r}, which has no regular step in {where}; "
                "give the time as the first --x, whole in one column"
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
        own = [self._step_of(rows) if len(rows) >= TIMES_FOR_AN_OWN_STEP else None for rows in self.known]
        return np.flatnonzero(
            [step is not None and abs(_length(step) / _length(self.given) - 1) > TOLERANCE for step in own]
        )

    def after_last(self, series: int, steps: np.ndarray) -> np.ndarray:
        """Places on the axis."""
        step, last = self.steps[series], self.known[series][-1:]
        if not isinstance(step, Step):
            return np.round(self.observations.axis[last] + steps * (step or 0), 9 - int(np.log10(step or 1)))
        origin, zone = self.observations.origins[series], self.zones.select(last)
        start = self.observations.axis[last] + origin
        if not step.follows_the_clock:
            return step.after(start[0], steps) - origin
        start = zone.to_local(start)[0]
        return zone.to_utc(step.after(start, steps)) - origin

    def steps_until(self, series: int, place: float) -> int:
        """From a series' last known row."""
        step, last = self.steps[series], self.known[series][-1:]
        distance = place - self.observations.axis[last][0]
        if not isinstance(step, Step):
            return round(distance / (step or 1))
        start = self.zones.select(last).to_local(self.observations.axis[last] + self.observations.origins[series])[0]
        return step.steps_between(start, start + distance)

    def _step_of(self, own: np.ndarray) -> Step | float | None:
        utc = self.observations.axis[own] + self.observations.origins[self.observations.series[own]]
        local = self.zones.select(own).to_local(utc)
        if (key := local.tobytes()) not in self._steps_by_times:
            if len(self._steps_by_times) > 1000:
                self._steps_by_times.clear()
            self._steps_by_times[key] = self._find_step(local, utc)
        return self._steps_by_times[key]

    def _find_step(self, local: np.ndarray, utc: np.ndarray) -> Step | float | None:
        if (lattice := lattice_of(utc, self.is_time)) is None:
            return None
        if not self.is_time:
            return float(f"{(utc[-1] - utc[0]) / -lattice.places[0]:.10g}")
        exact = step_of([local], [utc])
        if abs(_length(exact) / lattice.step - 1) < TOLERANCE:
            return exact
        # The times stray a little from their step, as a logger's do, or as the last working days of months.
        if lattice.step % MONTH == 0:
            return Step("month", round(lattice.step / MONTH), -1)
        return Step("millisecond", max(1, round(1000 * lattice.step)))


def _length(step: Step | float | None) -> float:
    return step.seconds if isinstance(step, Step) else step or 0.0


def _named_step(text: str, is_time: bool, column: str) -> Step | float:
    """
    >>> _named_step("2 Weeks", True, "date")[:2]
    ('day', 14)
    """
    if not is_time:
        try:
            if 0 < float(text) < np.inf:
                return float(text)
        except ValueError:
            pass
        raise InputError(f"column {column!r} holds numbers, so the step must be a number above 0, not {text!r}")
    count, unit = re.fullmatch(r"\s*([0-9]{0,4})[ -]*(.*?)s?\s*", text.lower(), re.DOTALL).groups()  # type: ignore[union-attr]
    step, size = _UNITS.get(re.sub("[ _]", "-", unit)), int(count or 1)
    if step is None or size == 0 or (step.unit == "business day" and size > 1):
        raise InputError(f"the step must be one of {', '.join(_UNITS)}, or several as in '15 minutes', not {text!r}")
    keeps_its_day = step.unit == "month" and step.day_of_month == 0
    return step._replace(size=step.size * size, day_of_month=-1 if keeps_its_day else step.day_of_month)
