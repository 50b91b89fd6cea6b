"""What `fit` knew beyond its run's settings. None of it changes the training, so none is in the run's name."""

from renyinp.applied.experiments.factors.space import Space
from renyinp.applied.inputs.observations.holidays import HolidayCalendar
from renyinp.applied.inputs.spreadsheets.spelling import Habits
from renyinp.method.records import Record
from renyinp.training.data.schema import TableSchema
from renyinp.training.data.units import Bounds


class ForecasterTuning(Record):
    """How a forecaster was fitted."""

    horizon: int
    windows: int
    """Those of its backtest."""
    steps: int
    seed: int
    end: float
    """The latest place on the axis that it has seen."""
    start: float | None = None
    """Beside a table model: a series that ends before this place is left to that."""
    bounds: tuple[Bounds, ...] = ()
    holidays: str | None = None
    calendar: HolidayCalendar | None = None
    """The days of those holidays. Files before format 5 have none."""
    fingerprint: str
    """That of its table."""
    after: str = ""
    """Those of the fits that it went on from, if it didn't start from the shipped weights."""


class FitDetails(Record):
    habits: Habits = Habits()
    """How its table wrote numbers and dates, for later cells that could mean two things."""
    varying_inputs: tuple[int, ...] = ()
    """The inputs that changed within a series. A blank in one is missing, and not the same as the row above."""
    constant_outputs: tuple[str, ...] = ()
    """The outputs on which a comparison with the baselines means nothing."""
    candidates: tuple[str, ...] = ()
    """The digests of the runs among which this one was chosen."""
    columns: TableSchema | None = None
    """Of a fit that tuned only the forecaster of the shipped model, whose run names no columns."""
    tuning: ForecasterTuning | None = None
    space: Space | None = None
    """If its series were campaigns of experiments: the settings that they had."""
