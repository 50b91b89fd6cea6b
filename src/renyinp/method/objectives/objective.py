"""The base class of every objective: draw particles, weight them, and take minus their Rényi bound."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from jaxtyping import Float
from pydantic import Field, field_validator
from torch import Tensor

from renyinp.errors import InputError, counted, notify
from renyinp.method.bound import renyi_bound
from renyinp.method.distributions import NeuralProcess, Particles
from renyinp.method.records import Named
from renyinp.method.tasks import Points, Tasks

MAX_ALPHA = 2.0
PAPER_PARTICLES = 32
ALPHA_GRID = tuple(tenths / 10 for tenths in range(21))
"""The values of α that the paper's Figure 3 compares."""


class Objective(Named):
    """Reduces a model's particles to a loss. Subclass it with a default `name`, and override `reduce`."""

    alpha: float | Literal["anneal"] = 0.7
    """From 0 to 2, or "anneal" to fall linearly from 1 to 0 during training (§5.3)."""
    particles: Annotated[int, Field(ge=1, le=4096)] = PAPER_PARTICLES

    family: ClassVar[str] = "objective"
    guided: ClassVar[bool] = True
    """Whether z is drawn from the posterior, and not from the prior."""
    fixes_alpha: ClassVar[bool] = False

    @field_validator("alpha", mode="before")
    @classmethod
    def _check_alpha(cls, given: Any) -> Any:
        if given == "anneal":
            return given
        try:
            if 0 <= float(given) <= MAX_ALPHA:
                return float(given)
        except (TypeError, ValueError):
            pass
        raise InputError(f"alpha must be a number from 0 to {MAX_ALPHA:g}, or anneal, not {given!r}")

    @property
    def title(self) -> str:
        return f"{self.name}, α annealed" if self.alpha == "anneal" else f"{self.name}, α = {self.alpha:g}"

    def alpha_at(self, step: int, steps: int) -> float:
        """α in step `step` of `steps`, counted from 0."""
        return 1 - step / max(steps - 1, 1) if self.alpha == "anneal" else self.alpha

    def loss(self, model: NeuralProcess, tasks: Tasks, noise: Tensor, alpha: Tensor) -> Float[Tensor, ""]:
        """The mean of the tasks' losses. A task with nothing to score is left out."""
        scored = model.scored(tasks)
        losses = self.reduce(self.draw(model, tasks, scored, noise, alpha), scored, alpha)
        counted = scored.present.any(-1)
        return losses.where(counted, 0).sum() / counted.sum().clamp(min=1)

    def draw(self, model: NeuralProcess, tasks: Tasks, scored: Points, noise: Tensor, alpha: Tensor) -> Particles:
        """The model's particles at the scored points: from its posterior if `guided`, and otherwise from its prior."""
        return model(tasks.context, scored.query, noise, tasks.target if self.guided or model.autoregressive else None)

    def reduce(self, particles: Particles, scored: Points, alpha: Tensor) -> Float[Tensor, " tasks"]:
        """The loss of each task: minus the Rényi bound (Eq 6), divided by the number of scored points."""
        log_weights = particles.joint_log_likelihood(scored) + particles.log_ratio
        return -renyi_bound(log_weights, alpha) / scored.present.sum(-1).clamp(min=1)

    def check(self, model: NeuralProcess, model_name: str) -> None:
        """Raise an `InputError` if this objective can't train that model."""

    def ignores_alpha(self, model: NeuralProcess) -> str | None:
        """The reason that α has no effect with this model, or None if it has one."""
        return None

    def notices(self, model: NeuralProcess, model_name: str) -> list[str]:
        """What a user who pairs this objective with that model should know."""
        notices = []
        if self.guided and not (model.has_posterior or model.weighs_particles):
            notices.append(f"{model_name} has no posterior, so {self.name} uses the prior as its proposal")
        if reason := self.ignores_alpha(model):
            notices.append(f"alpha has no effect on {self.name}, since {reason}")
        return notices


def note_few_particles(objectives: Iterable[Objective]) -> None:
    """Warn of a comparison with fewer particles than the paper's. α only weights them, so few can hide its effect."""
    fewest = min((objective.particles for objective in objectives), default=PAPER_PARTICLES)
    if fewest < PAPER_PARTICLES:
        notify(
            f"these runs train with {counted(fewest, 'particle')}, which can hide what α does; "
            f"to judge α, train with the paper's {PAPER_PARTICLES}"
        )


class FreeAlpha(Objective):
    """An objective whose α may be chosen, and sets how the particles are weighted."""

    def ignores_alpha(self, model: NeuralProcess) -> str | None:
        if model.noise.width == 0:
            return "the model draws no latent variable"
        return "there is one particle" if self.particles == 1 else None
