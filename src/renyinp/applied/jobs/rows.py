"""What `predict` is asked for: a table's own rows, new ones, or totals of either."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from renyinp.applied.inputs.observations.new_rows import NewRows
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.results import frame_of
from renyinp.applied.inputs.observations.splits import Split, at_new_rows, filling_in
from renyinp.applied.inputs.observations.sums import Cells
from renyinp.applied.inputs.observations.tables import ParsedTable


@dataclass(frozen=True)
class Job:
    observations: Observations
    """The table's rows, and then any new ones."""
    splits: list[Split]
    rows: pd.DataFrame
    """The rows of the result, in the user's terms."""
    new: NewRows | None = None
    cells: Cells | None = None

    @property
    def names(self) -> list[str]:
        """The names of the series or, for totals, of their groups."""
        return self.observations.names if self.cells is None else self.cells.names

    @property
    def groups(self) -> np.ndarray:
        """The indices of the `names` that have a result."""
        return np.unique([split.series for split in self.splits] if self.cells is None else self.cells.groups)

    @property
    def asked(self) -> np.ndarray:
        """The row of the observations that each row of the result is. Totals have none."""
        return np.arange(len(self.observations.x) - len(self.rows), len(self.observations.x))

    def added_up(self, cells: Cells) -> "Job":
        return replace(self, rows=cells.frame, cells=cells)


def filling_job(observations: Observations, rows: pd.DataFrame) -> Job:
    return Job(observations, filling_in(observations), rows)


def job_at(table: ParsedTable, new: NewRows) -> Job:
    return Job(*at_new_rows(table.observations, new), frame_of(table, new), new)
