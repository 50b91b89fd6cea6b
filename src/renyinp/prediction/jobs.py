"""What `predict` is asked for: a table's own rows, new ones, or totals of new ones."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from renyinp.observations.horizon import horizon_rows
from renyinp.observations.new_rows import NewRows
from renyinp.observations.observations import Observations
from renyinp.observations.results import frame_of
from renyinp.observations.sums import Cells, Sums, cells_of
from renyinp.observations.tables import ParsedTable
from renyinp.observations.timetable import Timetable
from renyinp.prediction.answers import Request
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import Split, at_new_rows, filling_in
from renyinp.prediction.summaries import Summaries, statistics_for, summarise
from renyinp.prediction.totals import splits_for, summed
from renyinp.prediction.warnings import warn_about


@dataclass(frozen=True)
class Job:
    observations: Observations
    """The table's, and then any new rows."""
    splits: list[Split]
    rows: pd.DataFrame
    """Those of the result, in the user's terms."""
    new: NewRows | None = None
    cells: Cells | None = None

    @property
    def names(self) -> list[str]:
        """Of the series or, for totals, of their groups."""
        return self.observations.names if self.cells is None else self.cells.names

    @property
    def groups(self) -> np.ndarray:
        """The places of the `names` that have a result."""
        return np.unique([split.series for split in self.splits] if self.cells is None else self.cells.groups)

    @property
    def asked(self) -> np.ndarray:
        """Unless it is of totals, the row of the observations that each row of the result is."""
        return np.arange(len(self.observations.x) - len(self.rows), len(self.observations.x))

    def answered(self, predictor: Predictor, quantiles: Iterable[float], request: Request) -> Summaries:
        """The mean, the std and the quantiles, and whatever the request asks for besides."""
        routes = predictor.routes(self.observations, self.splits)
        warn_about(predictor, self.observations, routes)
        if self.cells is not None:
            return summed(predictor, self.observations, routes, self.cells.of_rows, quantiles, request)
        return summarise(
            predictor,
            self.observations,
            routes,
            replace(request, statistics=statistics_for(list(quantiles)) | request.statistics),
        )


def filling_job(table: ParsedTable, rows: pd.DataFrame) -> Job:
    return Job(table.observations, filling_in(table.observations), rows)


def job_at(table: ParsedTable, new: NewRows) -> Job:
    return Job(*at_new_rows(table.observations, new), frame_of(table, new), new)


def horizon_job(
    table: ParsedTable, timetable: Timetable, horizon: int, sums: Sums | None, varying: Collection[int]
) -> Job:
    new = horizon_rows(timetable, horizon, varying)
    if sums is None:
        return job_at(table, new)
    cells, observations = cells_of(table, timetable, new, sums), table.observations.with_rows(new.series, new.x)
    return Job(observations, splits_for(observations, cells.of_rows), cells.frame, new, cells)
