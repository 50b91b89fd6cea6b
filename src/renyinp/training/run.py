"""A run: everything that decides a training result, in one frozen record."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, SerializeAsAny, model_validator

from renyinp.errors import InputError, check_range
from renyinp.method.distributions import NeuralProcess
from renyinp.method.models import DEFAULT_MODEL, TABLE_MODEL, ModelConfig
from renyinp.method.models.wrappers import Rescaled
from renyinp.method.objectives import Objective
from renyinp.method.records import Record, as_settings
from renyinp.method.streams import seeded_weights
from renyinp.training.data import DataConfig
from renyinp.training.data.config import Data
from renyinp.training.devices import Precision
from renyinp.training.recipes import FAST, PAPER, recipe_for

MAX_SEEDS = 1000
Part = str | Mapping[str, Any] | Record
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Training(Record):
    """The settings of training. The rate decays to 0 by a cosine, and the weights that validate best are kept."""

    steps: Annotated[int, Field(ge=1, le=10**9)] = 100_000
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 16
    learning_rate: Annotated[float, Field(gt=0)] = 5e-4
    clip_norm: Annotated[float, Field(ge=0)] = 0.0
    """The greatest length of a run's gradient; 0 leaves it alone."""
    validations: Annotated[int, Field(ge=1, le=10_000)] = 20
    """How many times to validate, evenly spaced and ending with the last step."""
    validation_tasks: Annotated[int, Field(ge=1, le=10**6)] = 1024
    patience: Annotated[int, Field(ge=0)] = 0
    """Stop after this many validations without a better score; 0 never stops early."""
    optimiser: Literal["adam", "soap"] = "adam"
    warm_up: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the steps over which the rate rises from 0."""
    precision: Precision = "float32"
    """The coarsest type in which a GPU may take the matrix products of training. A CPU always uses float32."""


class Run(Record):
    """A model, its data, an objective, the training settings and a seed.

    Give a part as its name, or as a dict of settings. Whatever is left out is as in the paper, for
    that model and data, or with `recipe="fast"` as in that recipe. The default model is `rtnp`.

    >>> run = Run(model="tnpd", data="rbf", objective="ml", training={"steps": 500})
    >>> run.model.noise, run.objective.alpha, run.training.batch_size
    (0, 0.0, 16)
    """

    model: SerializeAsAny[ModelConfig]
    data: SerializeAsAny[DataConfig]
    objective: SerializeAsAny[Objective]
    training: Training
    seed: Seed = 0

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            model: Part = ...,
            data: Data,
            objective: Part = ...,
            training: Part = ...,
            seed: int = 0,
            recipe: str = PAPER,
        ): ...

    @model_validator(mode="before")
    @classmethod
    def _fill_in_the_paper(cls, settings: Any) -> Any:
        if not isinstance(settings, Mapping):
            return settings
        if "data" not in settings:
            raise InputError(f"no data was given; choose from {', '.join(DataConfig.choices())}")
        data = DataConfig.parse(settings["data"])
        model = settings.get("model", {})
        if isinstance(model, Mapping):
            model = {"name": TABLE_MODEL if data.domain == "table" else DEFAULT_MODEL, **model}
        kind = ModelConfig.named(as_settings(model)["name"])
        settings = dict(settings)
        recipe = recipe_for(settings.pop("recipe", PAPER), kind.model_fields["name"].default, data.name, data.domain)
        objective = settings.get("objective", {})
        if isinstance(objective, Mapping):
            objective = {"name": kind.default_objective, **objective}
        objective = Objective.parse(objective, recipe.objective)
        model = ModelConfig.parse(model, kind.defaults(data.domain, objective.name) | recipe.model)
        training = settings.get("training", {})
        if isinstance(training, Mapping):
            protocol = {"steps": data.protocol.steps, "batch_size": data.protocol.batch_size}
            training = protocol | kind.default_training | recipe.training | dict(training)
        return {**settings, "model": model, "data": data, "objective": objective, "training": training}

    @property
    def recipe(self) -> str:
        """The recipe that the run follows or departs from, judged by its optimiser."""
        return FAST if self.training.optimiser == "soap" else PAPER

    @property
    def digest(self) -> str:
        """A hash of the settings. It skips those at their default, so that a new setting renames no old run."""
        settings = self.model_dump(mode="json", exclude_defaults=True)
        names = [self.model.name, self.data.name, self.objective.name]
        return hashlib.sha256(json.dumps([names, settings], sort_keys=True).encode()).hexdigest()[:10]

    @property
    def name(self) -> str:
        """The name of the run's folder, such as `np-rbf-renyi-a0.7-s0-1f2e3d4c5b`."""
        alpha = self.objective.alpha if isinstance(self.objective.alpha, str) else f"a{self.objective.alpha:g}"
        words = [self.model.name, self.data.label, self.objective.name, alpha, f"s{self.seed}", self.digest]
        return re.sub(r"[^\w.-]", "_", "-".join(words))

    def sweep(
        self, alphas: Iterable[float | str] | None = None, seeds: int = 1, particles: Iterable[int] | None = None
    ) -> list["Run"]:
        """This run with each number of `particles`, at each α, and at each of `seeds` seeds from its own on.

        The runs with one number of particles can train as one stack.

        >>> [(run.objective.alpha, run.seed) for run in Run(model="np", data="rbf").sweep([0, 1], seeds=2)]
        [(0.0, 0), (0.0, 1), (1.0, 0), (1.0, 1)]
        """
        check_range("seeds", seeds, 1, MAX_SEEDS)
        pairs = product(particles or [self.objective.particles], alphas or [self.objective.alpha])
        objectives = [self.objective.replace(particles=count, alpha=alpha) for count, alpha in pairs]
        return [self.replace(objective=each, seed=self.seed + step) for each in objectives for step in range(seeds)]

    def build(self) -> NeuralProcess:
        """The untrained network. Its weights depend on the seed alone, and torch's own generator is untouched."""
        with seeded_weights(self.seed):
            return self.build_unseeded()

    def build_unseeded(self) -> NeuralProcess:
        """The untrained network, with weights from torch's own generator."""
        build = self.model.build_for_intervals if self.data.links else self.model.build
        network = build(*self.data.shape)
        return network if self.data.moments is None else Rescaled(network, self.data.moments)


def objective_sweep(
    bases: Sequence[Run], alphas: Sequence[float | str] | None, seeds: int = 1, particles: Sequence[int] | None = None
) -> list[Run]:
    """The sweep of each run. Beside an objective that takes any α, one that fixes its α keeps it.

    >>> bases = [Run(model="np", data="rbf", objective=name) for name in ("renyi", "elbo")]
    >>> [run.objective.title for run in objective_sweep(bases, [0, 0.5])]
    ['renyi, α = 0', 'renyi, α = 0.5', 'elbo, α = 1']
    """
    any_is_free = not all(base.objective.fixes_alpha for base in bases)
    sweeps = (
        base.sweep(None if any_is_free and base.objective.fixes_alpha else alphas, seeds, particles) for base in bases
    )
    return list(dict.fromkeys(run for sweep in sweeps for run in sweep))
