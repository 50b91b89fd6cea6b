"""A trained model."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp import storage
from renyinp.config import Run
from renyinp.data.schema import TableSchema
from renyinp.data.table import TableData
from renyinp.distributions import NeuralProcess, Predictive
from renyinp.errors import check_range
from renyinp.models.gpnp import CorrectingProcess
from renyinp.nn.ensemble import Ensemble
from renyinp.observations.arrays import read_arrays
from renyinp.observations.observations import Observations
from renyinp.prediction.batches import Batch
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.reference import ReferenceGP
from renyinp.prediction.splits import Split
from renyinp.prediction.warnings import warn_about
from renyinp.spreadsheets.spelling import Spelling
from renyinp.streams import generator
from renyinp.trained.baseline import Baseline
from renyinp.trained.details import FitDetails

KIND = "model"
BASELINE_PREFIX = "baseline."
MAX_SAMPLES = 100_000
_FITTED_VERSION = 2


@dataclass(frozen=True)
class TrainedModel:
    """A network with the run that made it. The weights are those of `step`, the best on validation tasks.

    After `fit`, the network is an ensemble: `run` is its first member's, and the two numbers are means over all.
    `held_out` then has its scores on held-out series, as `renyinp.score` gives them.
    """

    run: Run
    network: NeuralProcess = field(repr=False)
    step: int
    validation_ll: float
    baseline: Baseline | None = field(default=None, repr=False)
    held_out: pd.DataFrame | None = field(default=None, repr=False, compare=False)
    seen: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.int64), repr=False, compare=False)
    """A hash of each series that it was fitted to."""
    details: FitDetails = field(default_factory=FitDetails, repr=False, compare=False)
    own_rows: Tensor | None = field(default=None, repr=False, compare=False)
    """After a fit to a single function: the rows that it predicts from when it is given none."""

    def predict(
        self,
        context_x: ArrayLike,
        context_y: ArrayLike,
        x: ArrayLike,
        *,
        particles: int | None = None,
        seed: int = 0,
    ) -> Predictive:
        """The distribution of y at `x` for one series, given some of its points, in the user's units.

        Each argument has a row for each point, and may be 1-D where there is one column. NaN in
        `context_y` is a missing value. The result's tensors are [points, outputs], in float64 on the CPU.
        """
        likelihood = self.predictor.particles(self._batch_of(context_x, context_y, x), particles, seed)
        return self.run.data.units.y.predictive(likelihood.map(lambda part: part.squeeze(-3)))

    def sample(
        self, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike, count: int = 1, *, seed: int = 0
    ) -> Tensor:
        """`count` whole functions at `x`, noise included, as [count, points, outputs]. The rest is as in `predict`.

        Each value is drawn given those before it, so a path is as smooth as the model finds real ones.
        """
        check_range("count", count, 1, MAX_SAMPLES)
        return self.predictor.paths(self._batch_of(context_x, context_y, x), count, generator(seed, "noise"))[:, 0]

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, from which `renyinp.load` makes this model again."""
        run = self.run.model_dump(mode="json")
        header: dict[str, Any] = {"run": run, "step": self.step, "validation_ll": self.validation_ll}
        tensors = self.network.state_dict()
        if self.baseline is not None and self.held_out is not None:
            header["members"], header["folds"] = len(self.network.members()), len(self.baseline.gps)
            header["held_out"] = json.loads(self.held_out.to_json(orient="records", double_precision=15))
            header["details"] = self.details.model_dump(mode="json") | {"habits": self.details.habits._asdict()}
            tensors |= self.baseline.state_dict(prefix=BASELINE_PREFIX) | {"seen": self.seen}
            tensors |= {} if self.own_rows is None else {"own_rows": self.own_rows}
        is_of_a_table = isinstance(self.run.data, TableData)
        storage.write(Path(path), KIND, header, tensors, _FITTED_VERSION if is_of_a_table else 1)

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.network, self.run.data, self.own_rows, self._reference, self.details.varying_inputs)

    @property
    def array_schema(self) -> TableSchema:
        """The columns that arrays must have. A portable model takes any number of outputs, so it names none."""
        data = self.run.data
        if isinstance(data, TableData):
            return data.table_schema
        inputs, outputs = data.columns
        return TableSchema(
            task=(), x=inputs, y=() if self.network.portable else outputs, kinds=data.inputs, along=data.axis
        )

    def split_of_arrays(self, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike) -> tuple[Observations, Split]:
        spelling, varying = Spelling(remembered=self.details.habits), self.details.varying_inputs
        observations, asked = read_arrays(context_x, context_y, x, self.array_schema, spelling, varying)
        warn_about(self.predictor, observations)
        return observations, Split(0, observations.known, asked)

    def _batch_of(self, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike) -> Batch:
        observations, split = self.split_of_arrays(context_x, context_y, x)
        return next(self.predictor.batches(observations, [split]))

    @property
    def _reference(self) -> ReferenceGP | None:
        """The first network's own GP or, where it has none, the baseline's."""
        units, network = self.run.data.units, self.network
        first = network.networks[0] if isinstance(network, Ensemble) else network
        if isinstance(first, CorrectingProcess) and isinstance(self.run.data, TableData):
            return ReferenceGP(first.gp, units)
        if self.baseline is None:
            return None
        return ReferenceGP(self.baseline.gps[0], units.replace(y=self.baseline.y_scale))  # type: ignore[arg-type]
