"""The hours and the days that a series has always passed over, as a shop does its nights and its Sundays."""

import math
from dataclasses import replace

import numpy as np

from renyinp.applied.inputs.observations.steps import DAY, MINUTE, MINUTES_OF_A_WEEK, WEEK, Step

_LATEST_STEPS = 100_000
_BY_CHANCE = 0.05
"""Slots are closed if values that are missing at random would leave as many empty less often than this."""
_WEEKEND = [2, 3]
"""Saturday and Sunday, counted from Thursday, on which 1970 began."""


def with_opening_hours(step: Step, last: float, places: np.ndarray) -> Step:
    """The step, with the hours and days closed that a series skips. `places` count steps up to `last`, at 0.

    The hours of the day are settled first, then the days of the week, and then single hours of single days.
    One night or one weekend is enough to go by. Anything else that was skipped only once may have been an outage.
    """
    length = step.length
    if length < MINUTE or length >= WEEK or (DAY % length and length % DAY):
        return step
    every_place = np.arange(max(places[0], -_LATEST_STEPS), 1)
    times = last + length * every_place
    is_used = np.isin(every_place, places)
    minutes = (times % WEEK // MINUTE).astype(int)
    steps_of_minutes = np.round((MINUTES_OF_A_WEEK - last % WEEK) / length).astype(int)

    is_closed = np.zeros(len(MINUTES_OF_A_WEEK), bool)
    if length < DAY:
        hours = steps_of_minutes % round(DAY / length)
        is_closed |= np.isin(hours, _closed_slots(hours[minutes], is_used, least_skips=1))

    days = np.unique(times // DAY).astype(int)
    weekdays = days % 7
    has_a_value = np.isin(days, times[is_used] // DAY)
    closed_days = _closed_slots(weekdays, has_a_value, least_skips=1)
    if closed_days.tolist() != _WEEKEND:
        closed_days = _closed_slots(weekdays, has_a_value, least_skips=2)
    is_closed |= np.isin(MINUTES_OF_A_WEEK // DAY, closed_days)

    if length < DAY:
        hours = steps_of_minutes % round(WEEK / length)
        is_open = ~is_closed[minutes]
        is_closed |= np.isin(hours, _closed_slots(hours[minutes[is_open]], is_used[is_open], least_skips=2))
    return replace(step, closed=is_closed.tobytes()) if is_closed.any() else step


def _closed_slots(slots: np.ndarray, is_used: np.ndarray, least_skips: int) -> np.ndarray:
    """The slots, such as hours of the day, that were never used, unless that may be chance. Each step has a slot."""
    chances = np.bincount(slots)
    uses = np.bincount(slots, is_used)
    never = np.flatnonzero((chances >= least_skips) & (uses == 0))
    skipped = int(chances[never].sum())
    if skipped < 2 or np.median(uses[uses > 0]) < 2:
        return never[:0]
    missing = (len(slots) - skipped - uses.sum() + 0.5) / (len(slots) - skipped + 1)
    # Neighbouring slots close together, so only each run of them is a separate choice.
    runs = 1 + np.count_nonzero(np.diff(never) > 1)
    log_chance = skipped * math.log(missing) + runs * math.log(np.count_nonzero(chances))
    return never if log_chance < math.log(_BY_CHANCE) else never[:0]
