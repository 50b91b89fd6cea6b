"""What `fit` knew beyond its run's settings. None of it changes the training, so none is in the run's name."""

from renyinp.records import Record
from renyinp.spreadsheets.spelling import Habits


class FitDetails(Record):
    habits: Habits = Habits()
    """How its table wrote numbers and dates, for later cells that could mean two things."""
    varying_inputs: tuple[int, ...] = ()
    """The inputs that changed within a series. A blank in one is missing, and not the same as the row above."""
    constant_outputs: tuple[str, ...] = ()
    """The outputs on which a comparison with the baselines means nothing."""
    candidates: tuple[str, ...] = ()
    """The digests of the runs among which this one was chosen."""
