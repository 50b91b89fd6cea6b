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
    """The number of windows in the fit's backtest."""
    steps: int
    seed: int
    end: float
    """The latest time in the table that the forecaster was fitted to."""
    start: float | None = None
    """If there is a table model too, it answers any series that ends before this time."""
    bounds: tuple[Bounds, ...] = ()
    holidays: str | None = None
    calendar: HolidayCalendar | None = None
    """The dates of the `holidays`. Files before format 5 have none."""
    fingerprint: str
    """The hash of the table that the forecaster was fitted to."""
    after: str = ""
    """The fingerprints of the fits that this one went on from, or empty if it started from the shipped weights."""


class FitDetails(Record):
    habits: Habits = Habits()
    """How the fit's table wrote numbers and dates, for later cells that could mean two things."""
    varying_inputs: tuple[int, ...] = ()
    """The inputs that changed within a series. A blank in one is missing, and not the same as the row above."""
    constant_outputs: tuple[str, ...] = ()
    """The outputs on which a comparison with the baselines means nothing."""
    candidates: tuple[str, ...] = ()
    """The digests of the runs among which this one was chosen."""
    columns: TableSchema | None = None
    """The table's columns, if the fit only taught the shipped model to forecast. That model's run names none."""
    tuning: ForecasterTuning | None = None
    space: Space | None = None
    """The factors and their ranges, if the series were campaigns of experiments."""
    losing_ratio: float | None = None
    """If the networks gave way to the pooled GP, their loss on held-out series over that GP's."""

    @property
    def gave_way(self) -> bool:
        return self.losing_ratio is not None

    @property
    def giving_way_in_words(self) -> str:
        return (
            f"The neural process had {self.losing_ratio:.3f} times the pooled GP's error on held-out series, "
            "so the model is that GP alone. Its scores differ from the plain GP's, since its intervals are calibrated, "
            "and an unusually wild series gets its own scale."
        )
