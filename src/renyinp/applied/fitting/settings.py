"""A user's choices for a fit, and the runs that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from renyinp.applied.fitting.folds import FOLDS
from renyinp.applied.models import TrainedModel
from renyinp.applied.refusals import is_given
from renyinp.applied.tables.networks.pooled_process import PooledProcess
from renyinp.errors import InputError, check_range
from renyinp.method.models import TABLE_MODEL
from renyinp.method.records import Record, as_settings
from renyinp.training.data.table import TableData
from renyinp.training.data.units import Bounds
from renyinp.training.run import Run, objective_sweep


class _Effort(NamedTuple):
    """How a model is trained, unless a user says otherwise."""

    particles: int
    least_steps: int
    steps_a_series: int
    most_steps: int
    training: dict[str, Any]


_EFFORT = _Effort(4, 40, 4, 600, {"validations": 5, "validation_tasks": 128})
_EFFORT_ON_CAMPAIGNS = _EFFORT._replace(particles=8)
"""The latent variable matters most in campaigns, where it tells their kinds apart."""
_EFFORT_OF_OTHER_MODELS = _Effort(
    4, 400, 10, 2000, {"learning_rate": 2e-3, "clip_norm": 1.0, "validations": 10, "validation_tasks": 192}
)

Settings = str | Mapping[str, Any]
Alpha = float | str


@dataclass(frozen=True)
class FitSettings:
    """The arguments of `renyinp.fit` that decide what is trained. `earlier` is its `start`."""

    bounds: Mapping[str, Bounds] | Bounds | None = None
    earlier: TrainedModel | None = None
    model: Settings | None = None
    members: int | None = None
    objective: Settings | Sequence[Settings] | None = None
    alpha: Alpha | Sequence[Alpha] | None = None
    particles: int | None = None
    steps: int | None = None
    training: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    horizon: int | None = None
    keep_outliers: bool = False
    has_a_goal: bool = False

    @property
    def sets_a_network(self) -> bool:
        """Whether the user chose anything about the table model, beyond its steps."""
        return any(map(is_given, (self.model, self.members, self.objective, self.alpha, self.particles, self.training)))

    def only_learns_to_forecast(self) -> bool:
        """Whether the fit adds a neural process to the pretrained forecaster, and trains no table model."""
        if self.earlier is None or self.earlier.baseline is not None:
            return self.earlier is None and self.horizon is not None and not self.sets_a_network
        if self.sets_a_network:
            raise InputError("a fit from pretrained only learns to forecast, so of the training it takes only --steps")
        return True

    def candidates(self, data: TableData, series: int, are_campaigns: bool = False) -> list[Run]:
        """A run for each objective and α. The one that does best on held-out series is kept."""
        model = self.model or (self.earlier.run.model if self.earlier else {})
        is_the_default = Run(model=model, data=data).model.name == TABLE_MODEL
        usual_effort = _EFFORT_ON_CAMPAIGNS if are_campaigns else _EFFORT
        effort = usual_effort if is_the_default else _EFFORT_OF_OTHER_MODELS
        usual_steps = min(effort.most_steps, effort.least_steps + effort.steps_a_series * series)
        training = effort.training | {"steps": usual_steps} | dict(self.training) | _given(steps=self.steps)
        objectives = [
            {"particles": effort.particles} | as_settings(each) | _given(particles=self.particles)
            for each in _listed(self.objective) or [{}]
        ]
        bases = [Run(model=model, data=data, objective=each, training=training, seed=self.seed) for each in objectives]
        if self.earlier and any(run.model != self.earlier.run.model for run in bases):
            raise InputError("a fit that goes on from another keeps its network; give no other model settings")
        return objective_sweep(bases, _listed(self.alpha))

    def member_count(self, run: Run) -> int:
        members = (FOLDS if isinstance(run.build(), PooledProcess) else 1) if self.members is None else self.members
        check_range("members", members, 1, FOLDS)
        return members


def _listed(given: Any) -> list:
    return [] if given is None else [given] if isinstance(given, str | int | float | Mapping | Record) else list(given)


def _given(**settings: int | None) -> dict[str, int]:
    return {name: value for name, value in settings.items() if value is not None}
