"""Statistics and samples of fields at many places, a chunk at a time: at once, on a cluster, or lazily."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from renyinp.applied.inputs.grids.arrays import measured_cells
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.survey import Survey
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.screening import Screening
from renyinp.applied.inputs.observations.splits import asking
from renyinp.applied.jobs.answers import Request, answers, note_caveats
from renyinp.applied.jobs.columns import ResultColumn
from renyinp.applied.jobs.expert import Caveat
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import collected
from renyinp.method.streams import stream_seed

_CHUNK = 2**16
_NUMBERS_A_CHUNK = 2**22


class Chunk(NamedTuple):
    number: int
    """The place of the chunk's field among those that are mapped."""
    field: int
    cells: slice


@dataclass(frozen=True)
class Mapper:
    """Maps of fields, each as [columns, cells], with NaN where a cell lacks an input."""

    panel: Panel
    survey: Survey
    columns: Sequence[ResultColumn]
    request: Request

    def eagerly(self, fields: Sequence[int], places: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The maps as NumPy arrays. `places` has an array for each of the `fields`, with every input but the time."""
        tell = self.request.on_progress or (lambda done, total: None)
        chunks = list(self._chunks(fields, places))
        tasks = ((self.survey.known_for(each.field), *self._asked(each, places)) for each in chunks)
        found = [np.empty((len(self.columns), len(x))) for x in places]
        warnings = []
        tell(0, len(chunks))
        for done, (values, own_warnings) in enumerate(self.request.map(self._work, tasks)):
            found[chunks[done].number][:, chunks[done].cells] = values
            warnings += own_warnings
            tell(done + 1, len(chunks))
        note_caveats(warnings)
        return found

    def lazily(self, fields: Sequence[int], places: Sequence[Any], shape: Sequence[int], screening: Screening) -> list:
        """The maps as Dask arrays, with a task for each chunk of each field."""
        import dask
        import dask.array

        work = dask.delayed(self._work, traverse=False)
        parts: list[list] = [[] for _ in fields]
        for chunk in self._chunks(fields, places, math.prod(shape[1:])):
            known = self.survey.known_for(chunk.field)
            if self.survey.is_lazy:
                blocks = [self.survey.blocks[each] for each in self.survey.informing(chunk.field)]
                known = dask.delayed(partial(_screened_cells, self.survey.columns, screening))(blocks)
            asked = self._asked(chunk, places)
            values = work((known, *asked))[0]
            parts[chunk.number].append(dask.array.from_delayed(values, (len(self.columns), len(asked[0])), float))
        return [dask.array.concatenate(each, 1) for each in parts]

    def _chunks(self, fields: Sequence[int], places: Sequence[Any], row_length: int = 1) -> Iterator[Chunk]:
        """The chunks of all the maps. The fields take turns, so that the climate at a chunk's places is found once."""
        size = max(1, min(_CHUNK, _NUMBERS_A_CHUNK // len(self.columns)) // row_length) * row_length
        for start in range(0, max(map(len, places)), size):
            for number, (field, x) in enumerate(zip(fields, places, strict=True)):
                if start < len(x):
                    yield Chunk(number, field, slice(start, start + size))

    def _asked(self, chunk: Chunk, places: Sequence[Any]) -> tuple[Any, list[float], int]:
        """The places, their time if the model has one, and a seed that the fields of one run share."""
        time = [float(self.survey.times[chunk.field])] * len(self.survey.columns.time)
        seed = stream_seed(self.request.draws.seed, "noise", int(self.survey.runs[chunk.field]))
        return places[chunk.number][chunk.cells], time, seed

    @property
    def _work(self) -> partial:
        return partial(_mapped, self.panel, self.columns, Request(self.request.statistics, self.request.draws))


def _mapped(
    panel: Panel, columns: Sequence[ResultColumn], request: Request, task: tuple
) -> tuple[np.ndarray, list[Caveat]]:
    known, places, time, seed = task
    observations, split = asking(known, np.hstack([places, np.tile(time, (len(places), 1))]))
    splits = [split]
    request = replace(request, draws=request.draws._replace(seed=seed))
    answered = answers(panel, observations, panel.routes(observations, splits), request)
    found, warnings = collected(observations, splits, request, answered)
    return np.array([found[column.statistic][:, column.output] for column in columns]), warnings


def _screened_cells(columns: Columns, screening: Screening, blocks: Sequence[np.ndarray]) -> Observations:
    return screening.screened(measured_cells(columns, blocks)[0])
