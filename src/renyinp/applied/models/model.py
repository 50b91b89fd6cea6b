"""`TrainedModel`: a network, with any forecaster and baseline that its fit added."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.forecasts.filters.expert import Counting, Forecasting, Smoothing
from renyinp.applied.forecasts.filters.network import Forecaster
from renyinp.applied.forecasts.process.expert import Blending, Newcomers
from renyinp.applied.forecasts.process.process import RelatedProcess
from renyinp.applied.inputs.observations.links import links_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.screening import CodesAlone, Screening
from renyinp.applied.inputs.spreadsheets.spelling import Habits
from renyinp.applied.jobs.expected import ExpectedValues
from renyinp.applied.jobs.expert import Expert
from renyinp.applied.jobs.newest import NewestValueMixture
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.models.base import Model, as_records, note_kept_rows
from renyinp.applied.models.details import FitDetails
from renyinp.applied.tables.expert.expert import NeuralExpert
from renyinp.applied.tables.expert.pooled_baseline import Baseline, baseline_units
from renyinp.applied.tables.expert.reader import Reader
from renyinp.applied.tables.expert.reference import ReferenceGP
from renyinp.applied.tables.networks.ensemble import Ensemble
from renyinp.applied.tables.networks.pooled_process import PooledProcess
from renyinp.errors import counted
from renyinp.method.models import TABLE_MODEL
from renyinp.training import storage
from renyinp.training.data.links import Link
from renyinp.training.data.schema import TableSchema
from renyinp.training.data.table import TableData
from renyinp.training.data.units import Bounds, Units
from renyinp.training.trained_network import KIND, TrainedNetwork

BASELINE_PREFIX = "baseline."
FORECASTER_PREFIX = "forecaster."
RELATED_PREFIX = "related."
_FITTED_VERSION = 2
_LATENT_GP_VERSION = 4
_CALENDAR_VERSION = 5
_WARPED_BASELINE_VERSION = 5


@dataclass(frozen=True, repr=False)
class TrainedModel(Model, TrainedNetwork):
    """A network with the run that made it. The weights are those of `step`, the best on validation tasks.

    After `fit`, the network is an ensemble: `run` is its first member's, and `step` and `validation_ll` are means.
    `held_out` then has its scores on held-out series, as `renyinp.score` gives them.
    """

    baseline: Baseline | None = None
    held_out: pd.DataFrame | None = field(default=None, compare=False)
    seen: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.int64), compare=False)
    """A hash of each series that the model was fitted to."""
    details: FitDetails = field(default_factory=FitDetails, compare=False)
    own_rows: Tensor | None = field(default=None, compare=False)
    """The rows that a model of a single function predicts from when it is given none."""
    forecaster: Forecaster | None = field(default=None, compare=False)
    """The network that weighs the filters, which answer the rows ahead of a series with a regular step."""
    backtest: pd.DataFrame | None = field(default=None, compare=False)
    """The `scores` of the fit's backtest on the table's last windows."""
    related: RelatedProcess | None = field(default=None, compare=False)
    """The neural process that learned to forecast from all the series, if the table had enough rows."""
    regrets: pd.DataFrame | None = field(default=None, compare=False)
    """How soon a model fitted with a `goal` finds the best run of held-out campaigns. The file doesn't keep this."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, from which `renyinp.load` makes this model again."""
        header = self._header()
        tensors = self.network.state_dict()
        if self.baseline is not None and self.held_out is not None:
            header["members"] = len(self.network.members())
            header["folds"] = len(self.baseline.gps)
            header["held_out"] = as_records(self.held_out)
            tensors |= {BASELINE_PREFIX + name: each for name, each in self.baseline.tensors().items()}
            tensors |= {"seen": self.seen}
            tensors |= {} if self.own_rows is None else {"own_rows": self.own_rows}
        if self.backtest is not None:
            header["backtest"] = as_records(self.backtest)
        if self.forecaster is not None:
            tensors |= self.forecaster.state_dict(prefix=FORECASTER_PREFIX)
        if needs_details := self.columns is not None or self.forecaster is not None:
            absent = {name for name in ("space", "losing_ratio") if getattr(self.details, name) is None}
            header["details"] = self.details.model_dump(mode="json", exclude=absent)
            header["details"]["habits"] = self.details.habits._asdict()
        version = _FITTED_VERSION if needs_details else 1
        if self.run.model.name == TABLE_MODEL or self.related is not None or self.details.space is not None:
            version = _LATENT_GP_VERSION
        if self.baseline is not None and self.baseline.plain is None:
            version = _WARPED_BASELINE_VERSION
        if self.details.tuning is not None and self.details.tuning.calendar is not None:
            version = _CALENDAR_VERSION
        elif self.details.tuning is not None:
            del header["details"]["tuning"]["calendar"]
        if self.related is not None:
            header["related"] = {"run": self.related.run.model_dump(mode="json"), "blend": dict(self.related.blend)}
            tensors |= self.related.network.state_dict(prefix=RELATED_PREFIX)
        storage.write(Path(path), KIND, header, tensors, version)
        note_kept_rows(path, 0 if self.own_rows is None else len(self.own_rows))

    @property
    def columns(self) -> TableSchema | None:
        """The columns of the table that the model was fitted to, if any."""
        return self.run.data.table_schema if isinstance(self.run.data, TableData) else self.details.columns

    @property
    def title(self) -> str:
        if self.columns is None and self.network.portable:
            return "A pretrained model, which has seen only synthetic series."
        if self.columns is None:
            return f"A neural process ({self.run.model.name}) for {self.run.data.title} tasks."
        by = f", by {' and '.join(self.columns.series_columns)}" if self.columns.series_columns else ""
        if not isinstance(self.run.data, TableData):
            return f"A forecaster of series{by}."
        if self.own_rows is not None:
            return f"A model of one function, from {counted(len(self.own_rows), 'row')}."
        unit = "series" if self.details.space is None else "campaign"
        return f"A model of {counted(len(self.seen), unit) if len(self.seen) else 'related series'}{by}."

    def panel_for(self, observations: Observations, bounds: tuple[Bounds, ...] = ()) -> Panel:
        """The experts in the order in which they claim rows: any that forecast, and then the network."""
        bounds = bounds or self.bounds
        outputs = self.outputs_in_own_units(observations)
        latents = Units.identity(len(outputs.y.shift))

        def reading_intervals(expert: Expert) -> Expert:
            """An expert in the user's units reads only numbers, so it is given the expected value in each interval."""
            return ExpectedValues(expert, outputs) if outputs.links else expert

        forecasters = map(reading_intervals, self._forecasters(latents, _may_be_negative(outputs, bounds)))
        has_filters = self.forecaster is not None
        if self.network.portable:
            network = reading_intervals(NewestValueMixture(NeuralExpert(self.reader, latents, has_filters), latents))
        else:
            network = NeuralExpert(self.reader, self.run.data.units, has_filters)
        return Panel((*forecasters, network), bounds)

    def _forecasters(self, latents: Units, may_be_negative: tuple[bool, ...]) -> Iterator[Expert]:
        """The experts for series with a regular step, from the most specialised to the least."""
        if self.forecaster is None:
            return
        tuning = self.details.tuning
        start = -np.inf if tuning is None or tuning.start is None else tuning.start
        filters = Forecasting(latents, may_be_negative, start, network=self.forecaster)
        yield NewestValueMixture(Counting(latents, may_be_negative, start, network=self.forecaster), latents)
        if self.related is not None:
            yield NewestValueMixture(Blending(latents, self.related, filters), latents)
            yield Newcomers(latents, self.related, start)
        yield NewestValueMixture(filters, latents)
        if self.network.portable:
            yield Smoothing(latents, may_be_negative)

    def outputs_in_own_units(self, observations: Observations) -> Units:
        """Unscaled units, with the links of training or, for a portable model, links that suit these observations."""
        count = observations.y.shape[1]
        links = self.run.data.links or links_of(observations)
        return Units.identity(count, links or (() if observations.sides is None else (Link(),) * count))

    @property
    def reader(self) -> Reader:
        reference = next(iter(self.pooled_gps), None)
        return Reader(self.network, self.run.data, self.own_rows, reference, self.varying_inputs)

    @property
    def bounds(self) -> tuple[Bounds, ...]:
        if self.details.tuning is not None:
            return self.details.tuning.bounds
        return self.run.data.units.y.bounds[: self.run.data.units.outputs]

    @property
    def habits(self) -> Habits:
        return self.details.habits

    @property
    def varying_inputs(self) -> tuple[int, ...]:
        return self.details.varying_inputs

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
        """The check for outliers. A forecaster judges each series by itself, and a table model by its training."""
        data = self.run.data
        if self.details.space is not None:
            return CodesAlone(keep_outliers)
        if isinstance(data, TableData) and self.forecaster is None:
            return Screening(keep_outliers, trained=data.y_range)
        # A model of the paper's data is given its points as they are.
        return Screening(keep_outliers or not (self.network.portable or self.forecaster), by_series=True)

    @property
    def has_pooled_members(self) -> bool:
        """Whether each of the model's networks is built around a pooled GP of the table."""
        return isinstance(self._members[0], PooledProcess) and isinstance(self.run.data, TableData)

    @property
    def pooled_gps(self) -> list[ReferenceGP]:
        """The networks' own GPs or, where they have none, the baseline's."""
        units = self.run.data.units
        if self.has_pooled_members:
            return [ReferenceGP(member.gp, units) for member in self._members]
        if self.baseline is None:
            return []
        return [ReferenceGP(gp, baseline_units(units, self.baseline.plain)) for gp in self.baseline.gps]  # type: ignore[arg-type]

    @property
    def _members(self) -> list:
        return list(self.network.networks) if isinstance(self.network, Ensemble) else [self.network]


def _may_be_negative(outputs: Units, bounds: tuple[Bounds, ...]) -> tuple[bool, ...]:
    """Whether each latent value may be negative. The latent values of levels always may."""
    found = [True] * len(outputs.y.shift)
    for at in range(outputs.outputs):
        floor = bounds[at][0] if bounds else None
        found[at] = (floor is not None and floor < 0) or (bool(outputs.links) and outputs.links[at].has_levels)
    return tuple(found)
