"""Statistics and samples of fields at many places, a chunk at a time: at once, on a cluster, or lazily."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from renyinp.fields.model import FieldModel
from renyinp.fields.posterior import Draws
from renyinp.fields.process import Answer
from renyinp.fields.scores import predictive_of
from renyinp.fields.screening import without_typos
from renyinp.fields.situation import Situation
from renyinp.fields.survey import Values
from renyinp.prediction.answers import Statistics
from renyinp.streams import stream_seed
from renyinp.training.cluster import Cluster

_CHUNK, _NUMBERS_A_CHUNK = 2**16, 2**22


class Column(NamedTuple):
    """One variable of a result."""

    output: int
    statistic: str
    """A key of the statistics, or else a sample's name."""
    suffix: str


class Chunk(NamedTuple):
    field: int
    start: int
    seed: int
    known: list[np.ndarray]
    x: np.ndarray
    """The coordinates and further inputs."""
    time: float


def answer_of(model: FieldModel, output: int, known: list[np.ndarray], x: np.ndarray, draws: Draws = Draws()) -> Answer:  # noqa: B008
    columns, scales = model.description.columns, model.description.scales
    places, values, _ = Values.of([np.vstack(known)], output, columns, scales)
    return model.process_for(output, known).answer(places, values, scales.places(columns, x), draws)


@dataclass(frozen=True)
class Mapper:
    model: FieldModel
    statistics: Statistics
    samples: list[str]
    columns: list[Column]
    seed: int
    screens: bool = False
    """Whether the known values have yet to be screened, as a lazy survey's have."""

    def __call__(self, chunk: Chunk) -> np.ndarray:
        """A row for each column, and a last one for the field's own scale. It is NaN where an input is."""
        description, is_valid = self.model.description, np.isfinite(chunk.x).all(1)
        found = np.full((len(self.columns) + 1, len(chunk.x)), np.nan)
        x = np.column_stack([chunk.x, np.full(len(chunk.x), chunk.time)])[is_valid]
        known = without_typos(chunk.known, description.columns, self.model.ranges) if self.screens else chunk.known
        for output, bounds in enumerate(description.bounds if len(x) else ()):
            seed = stream_seed(chunk.seed, "noise", output)
            draws = Draws(len(self.samples), seed, stream_seed(seed, "noise", hash((chunk.field, chunk.start))))
            answer = answer_of(self.model, output, known, x, draws)
            predictive = predictive_of(answer.particles, bounds)
            samples = dict(zip(self.samples, predictive.restore(answer.samples[..., None]), strict=True))
            for row, column in zip(found, self.columns, strict=False):
                if column.output == output:
                    name = column.statistic
                    row[is_valid] = (samples[name] if name in samples else self.statistics[name](predictive))[:, 0]
            found[-1, is_valid] = np.fmax(found[-1, is_valid], answer.scale.numpy())
        return found

    def chunks(self, situation: Situation, places: list[Any], row_length: int = 1) -> Iterator[Chunk]:
        """`places` has an array for each field. The fields take turns, so that a chunk's climate is found once."""
        survey = situation.survey
        size = max(1, min(_CHUNK, _NUMBERS_A_CHUNK // len(self.columns)) // row_length) * row_length
        for start in range(0, max(map(len, places)), size):
            for field, x in enumerate(places):
                if start < len(x):
                    # Fields that inform each other share their waves, so that a sample is coherent in time too.
                    seed = stream_seed(self.seed, "noise", int(survey.runs[field]))
                    yield Chunk(
                        field, start, seed, situation.known(field), x[start : start + size], survey.times[field]
                    )

    def eagerly(
        self,
        situation: Situation,
        places: list[np.ndarray],
        cluster: Cluster,
        on_progress: Callable[[int, int], None] | None,
    ) -> list[np.ndarray]:
        chunks, found = (
            list(self.chunks(situation, places)),
            [np.empty((len(self.columns) + 1, len(x))) for x in places],
        )
        if on_progress:
            on_progress(0, len(chunks))
        for done, (part, chunk) in enumerate(zip(cluster.map(self, chunks), chunks, strict=True), 1):
            found[chunk.field][:, chunk.start : chunk.start + len(chunk.x)] = part
            if on_progress:
                on_progress(done, len(chunks))
        return found

    def lazily(self, situation: Situation, places: list[Any], shape: tuple[int, ...]) -> list[Any]:
        """Dask arrays, with a task for each chunk of each field."""
        import dask
        import dask.array

        mapper, parts = dask.delayed(self, traverse=False), [[] for _ in places]  # type: ignore[var-annotated]
        for chunk in self.chunks(situation, places, math.prod(shape[1:])):
            task = dask.delayed(_called)(mapper, *chunk)
            parts[chunk.field].append(dask.array.from_delayed(task, (len(self.columns) + 1, len(chunk.x)), float))
        return [dask.array.concatenate(each, 1) for each in parts]


def _called(mapper: Mapper, *chunk: Any) -> np.ndarray:
    return mapper(Chunk(*chunk))
