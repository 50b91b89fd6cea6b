"""How much of the paper's protocol a reproduction runs."""

from dataclasses import dataclass, field, replace
from typing import Any

from renyinp.errors import check_range, unknown
from renyinp.method.models import ModelConfig
from renyinp.method.objectives.objective import ALPHA_GRID, PAPER_PARTICLES
from renyinp.paper.setting import Setting
from renyinp.training import recipes
from renyinp.training.data import DataConfig
from renyinp.training.run import MAX_SEEDS, Run


@dataclass(frozen=True)
class Budget:
    """The settings that a reproduction changes to save time. An experiment's own, such as Figure 4's K, come first."""

    name: str
    seeds: int
    summary: str
    training: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    objective: dict[str, Any] = field(default_factory=dict)
    recipe: str = recipes.PAPER
    test_tasks: int | None = None
    alphas: tuple[float, ...] = ALPHA_GRID
    _runs: dict[Setting, Run] = field(default_factory=dict, init=False, compare=False, repr=False)

    def run(self, setting: Setting) -> Run:
        """The run of a setting at this budget, with seed 0."""
        if setting not in self._runs:
            self._runs[setting] = self._make(setting)
        return self._runs[setting]

    def _make(self, setting: Setting) -> Run:
        model = _known(self.model, ModelConfig.named(setting.model)) | dict(setting.model_changes)
        data = _known(self.data, DataConfig.named(setting.data)) | dict(setting.data_changes)
        return Run(
            model={"name": setting.model, **model},
            data={"name": setting.data, **data},
            objective={"name": setting.objective, **self.objective, **dict(setting.objective_changes)},
            training=self.training,
            recipe=self.recipe,
        )

    def changed(self, steps: int | None, seeds: int | None, precision: str | None = None) -> "Budget":
        seeds = self.seeds if seeds is None else seeds
        check_range("seeds", seeds, 1, MAX_SEEDS)
        given = {name: value for name, value in {"steps": steps, "precision": precision}.items() if value is not None}
        return replace(self, seeds=seeds, training=self.training | given)


SMOKE = Budget(
    "smoke",
    seeds=2,
    summary="narrow networks, batches of 4, K = 2 and 16 test tasks; it shows that everything runs, and no more",
    training={"steps": 60, "batch_size": 4, "learning_rate": 3e-3, "validation_tasks": 4},
    model={"width": 16, "latent": 8, "feed_forward": 16, "layers": 1, "levels": 2, "heads": 2},
    data={"series": 50},
    objective={"particles": 2},
    test_tasks=16,
    alphas=ALPHA_GRID[::5],
)
QUICK = Budget(
    "quick",
    seeds=3,
    summary="the paper's networks, batches of 16, K = 8 and at most 2,000 test tasks",
    training={"steps": 3000, "batch_size": 16, "validations": 3, "validation_tasks": 256},
    objective={"particles": 8},
    test_tasks=2000,
)
STUDY = Budget(
    "study",
    seeds=3,
    summary="the paper's networks, batches of 16, K = 8 and at most 4,000 test tasks",
    training={"steps": 20_000, "batch_size": 16, "validations": 10, "validation_tasks": 512},
    objective={"particles": 8},
    test_tasks=4000,
)
FAST = Budget(
    "fast", seeds=5, summary="the fast recipe and at most 4,000 test tasks", recipe=recipes.FAST, test_tasks=4000
)
FAST_32 = replace(
    FAST,
    name="fast32",
    summary=f"the fast recipe with K = {PAPER_PARTICLES}, and at most 4,000 test tasks",
    objective={"particles": PAPER_PARTICLES},
)
PAPER = Budget("paper", seeds=5, summary="the paper's protocol")
BUDGETS = {budget.name: budget for budget in (SMOKE, QUICK, STUDY, FAST, FAST_32, PAPER)}


def budget_named(name: str) -> Budget:
    if name.lower() not in BUDGETS:
        raise unknown("budget", name, BUDGETS)
    return BUDGETS[name.lower()]


def _known(settings: dict[str, Any], kind: type[ModelConfig] | type[DataConfig]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in kind.model_fields}
