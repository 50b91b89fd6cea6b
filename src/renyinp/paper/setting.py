"""What is trained, and how it is tested, apart from any budget or seed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from renyinp.method.objectives import Objective
from renyinp.training.data import DataConfig
from renyinp.training.data.sizes import Sizes

Changes = tuple[tuple[str, Any], ...]


@dataclass(frozen=True)
class Setting:
    """A model, data and objective by name, with whatever differs from the paper's defaults for them."""

    model: str
    data: str
    objective: str
    model_changes: Changes = ()
    data_changes: Changes = ()
    objective_changes: Changes = ()

    @classmethod
    def of(
        cls,
        model: str,
        data: str,
        objective: str,
        *,
        with_model: Mapping[str, Any] | None = None,
        with_data: Mapping[str, Any] | None = None,
        with_objective: Mapping[str, Any] | None = None,
    ) -> "Setting":
        changes = (tuple(sorted((each or {}).items())) for each in (with_model, with_data, with_objective))
        return cls(model, data, objective, *changes)

    @property
    def changes(self) -> list[str]:
        """The changes from the paper's defaults, each as `key=value`."""
        pairs = (*self.model_changes, *self.data_changes, *self.objective_changes)
        return [f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}".lower() for key, value in pairs]

    @property
    def words(self) -> set[str]:
        """The words by which `--only` can ask for this setting."""
        usual = Objective.named(self.objective).model_fields["alpha"].default
        alpha = [] if "alpha" in dict(self.objective_changes) else [f"alpha={usual:g}"]
        return {self.model, self.data, self.objective, *alpha, *(self.changes or ["default"])}


@dataclass(frozen=True)
class Trial:
    """The test tasks of a score: those of the training data, or of a variation on it."""

    name: str = "test"
    other_data: str | None = field(default=None, compare=False)
    changes: Changes = field(default=(), compare=False)
    max_tasks: int | None = field(default=None, compare=False)

    def data(self, trained_on: DataConfig) -> DataConfig:
        return DataConfig.parse(self.other_data) if self.other_data else trained_on.replace(**dict(self.changes))

    @classmethod
    def with_context(cls, points: int) -> "Trial":
        """Test tasks with this many context points. All sizes pad to one length, so they share the same functions."""
        sizes = Sizes(min_context=points, max_context=points, min_targets=25, max_points=120)
        return cls(f"context {points}", changes=(("sizes", sizes),), max_tasks=3000)


TEST = Trial()
HARE_LYNX = Trial("hare-lynx", other_data="hare-lynx")
SEEN_CLASSES = Trial("seen classes", changes=(("test_classes", "seen"),))


class Need(NamedTuple):
    """A result that an experiment needs: a setting to train, and the test tasks to score it on."""

    setting: Setting
    trial: Trial = TEST
