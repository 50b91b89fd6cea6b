"""A trained model."""

import json
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp import storage
from renyinp.config import Run
from renyinp.data.schema import TableSchema
from renyinp.data.table import TableData
from renyinp.distributions import NeuralProcess, Predictive
from renyinp.errors import check_range, counted, notify
from renyinp.forecasting.network import Forecaster
from renyinp.models.gpnp import CorrectingProcess
from renyinp.nn.ensemble import Ensemble
from renyinp.observations.arrays import read_arrays
from renyinp.observations.observations import Observations
from renyinp.observations.screening import Screening
from renyinp.prediction.answers import Request, answers
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.reference import ReferenceGP
from renyinp.prediction.routes import Forecasting
from renyinp.prediction.single import predictive_of
from renyinp.prediction.splits import Split
from renyinp.prediction.warnings import warn_about
from renyinp.spreadsheets.spelling import Spelling
from renyinp.streams import generator
from renyinp.trained.baseline import Baseline, baseline_units
from renyinp.trained.details import FitDetails

KIND = "model"
BASELINE_PREFIX, FORECASTER_PREFIX = "baseline.", "forecaster."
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
    forecaster: Forecaster | None = field(default=None, repr=False, compare=False)
    """If there is one, it answers the rows that lie ahead of a series with a regular step."""
    backtest: pd.DataFrame | None = field(default=None, repr=False, compare=False)
    """After a fit of the forecaster: the `scores` of its backtest on the table's last windows."""

    def predict(
        self,
        context_x: ArrayLike,
        context_y: ArrayLike,
        x: ArrayLike,
        *,
        particles: int | None = None,
        seed: int = 0,
        keep_outliers: bool = False,
    ) -> Predictive:
        """The distribution of y at `x` for one series, given some of its points, in the user's units.

        Each argument has a row for each point, and may be 1-D where there is one column. NaN in
        `context_y` is a missing value. The result's tensors are [points, outputs], in float64 on the CPU.
        `keep_outliers` is as for `renyinp.predict`.
        """
        observations, split = self.split_of_arrays(context_x, context_y, x, keep_outliers)
        return predictive_of(self.predictor, observations, split, particles, seed)

    def sample(
        self,
        context_x: ArrayLike,
        context_y: ArrayLike,
        x: ArrayLike,
        count: int = 1,
        *,
        seed: int = 0,
        keep_outliers: bool = False,
    ) -> Tensor:
        """`count` whole functions at `x`, noise included, as [count, points, outputs]. The rest is as in `predict`.

        Each value is drawn given those before it, so a path is as smooth as the model finds real ones.
        """
        check_range("count", count, 1, MAX_SAMPLES)
        observations, split = self.split_of_arrays(context_x, context_y, x, keep_outliers)
        predictor = self.predictor
        if not (routes := predictor.routes(observations, [split])).ahead:
            return predictor.paths(next(predictor.batches(observations, [split])), count, generator(seed, "noise"))[
                :, 0
            ]
        paths = np.empty((count, len(split.query), observations.y.shape[1]))
        for answer in answers(predictor, observations, routes, Request({}, count, seed=seed)):
            paths[:, answer.rows - split.query[0], answer.outputs] = answer.paths
        return torch.from_numpy(paths)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, from which `renyinp.load` makes this model again."""
        run = self.run.model_dump(mode="json")
        header: dict[str, Any] = {"run": run, "step": self.step, "validation_ll": self.validation_ll}
        tensors = self.network.state_dict()
        if self.baseline is not None and self.held_out is not None:
            header["members"], header["folds"] = len(self.network.members()), len(self.baseline.gps)
            header["held_out"] = as_records(self.held_out)
            tensors |= self.baseline.state_dict(prefix=BASELINE_PREFIX) | {"seen": self.seen}
            tensors |= {} if self.own_rows is None else {"own_rows": self.own_rows}
        if self.backtest is not None:
            header["backtest"] = as_records(self.backtest)
        if self.forecaster is not None:
            tensors |= self.forecaster.state_dict(prefix=FORECASTER_PREFIX)
        if needs_details := self.columns is not None or self.forecaster is not None:
            header["details"] = self.details.model_dump(mode="json") | {"habits": self.details.habits._asdict()}
        storage.write(Path(path), KIND, header, tensors, _FITTED_VERSION if needs_details else 1)
        note_kept_rows(path, 0 if self.own_rows is None else len(self.own_rows))

    @property
    def columns(self) -> TableSchema | None:
        """Those of the table that it was fitted to, if any."""
        return self.run.data.table_schema if isinstance(self.run.data, TableData) else self.details.columns

    @property
    def predictor(self) -> Predictor:
        forecasting, tuning = None if self.forecaster is None else Forecasting(self.forecaster), self.details.tuning
        if forecasting and tuning:
            forecasting = replace(
                forecasting, start=-np.inf if tuning.start is None else tuning.start, bounds=tuning.bounds
            )
        varying = self.details.varying_inputs
        return Predictor(self.network, self.run.data, self.own_rows, self._reference, varying, forecasting)

    @property
    def array_schema(self) -> TableSchema:
        """The columns that arrays must have. A portable model takes numbers or dates, and any number of outputs."""
        data = self.run.data
        if self.columns is not None:
            return self.columns
        inputs, outputs = data.columns
        if self.network.portable:
            return TableSchema(task=(), x=inputs, y=(), along=data.axis)
        return TableSchema(task=(), x=inputs, y=outputs, kinds=data.inputs, along=data.axis)

    def screening(self, keep_outliers: bool = False) -> Screening:
        """The forecaster takes each series' scale from that series, and a table model from its training."""
        data = self.run.data
        if isinstance(data, TableData) and self.forecaster is None:
            return Screening(keep_outliers, trained=data.y_range)
        # A model of the paper's data is given its points as they are.
        return Screening(keep_outliers or not (self.network.portable or self.forecaster), by_series=True)

    def split_of_arrays(
        self, context_x: ArrayLike, context_y: ArrayLike, x: ArrayLike, keep_outliers: bool = False
    ) -> tuple[Observations, Split]:
        spelling, varying = Spelling(remembered=self.details.habits), self.details.varying_inputs
        observations, asked = read_arrays(context_x, context_y, x, self.array_schema, spelling, varying)
        observations = self.screening(keep_outliers).screened(observations)
        split, predictor = Split(0, observations.known, asked), self.predictor
        warn_about(predictor, observations, predictor.routes(observations, [split]))
        return observations, split

    @property
    def _reference(self) -> ReferenceGP | None:
        """The first network's own GP or, where it has none, the baseline's."""
        units, network = self.run.data.units, self.network
        first = network.networks[0] if isinstance(network, Ensemble) else network
        if isinstance(first, CorrectingProcess) and isinstance(self.run.data, TableData):
            return ReferenceGP(first.gp, units)
        if self.baseline is None:
            return None
        return ReferenceGP(self.baseline.gps[0], baseline_units(units, self.baseline.y_scale))  # type: ignore[arg-type]


def note_kept_rows(path: str | PathLike[str], count: int) -> None:
    if count:
        notify(
            f"{path} holds {counted(count, 'row')} of your table, which it predicts from; share it as you would those"
        )


def as_records(scores: pd.DataFrame) -> list[dict]:
    return json.loads(scores.to_json(orient="records", double_precision=15))
