"""The implementations that are timed, behind one interface."""

import math
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.distributions import MultivariateNormal

from renyinp.method.streams import generator
from renyinp.paper.speed import textbook
from renyinp.training.data import TaskSource
from renyinp.training.data.gp import X_LIMIT, GPData, Hyperparameters
from renyinp.training.loop import Stepper
from renyinp.training.module import Model
from renyinp.training.particles import PARTICLES
from renyinp.training.run import Run
from renyinp.training.scores.task_particles import validation_lls
from renyinp.training.state import StackState

OURS = "renyinp"
TEXTBOOK = "textbook"


class Contender(Protocol):
    def step(self) -> None:
        """Make a batch of tasks, and take an optimiser step on it."""

    def evaluate(self, tasks: int) -> float:
        """Make that many tasks, and give their mean target LL."""

    def predict(self, x: Tensor, y: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        """The predictive mean and std of one task."""


class Ours:
    def __init__(self, runs: list[Run], source: TaskSource, device: torch.device) -> None:
        self.source = source
        self.state = StackState(runs, device)
        self.stepper = Stepper(self.state, lambda data, split: source)
        self.device = device
        self.model = Model.around(runs[0], runs[0].build().to(device).eval())

    def step(self) -> None:
        self.stepper()

    def evaluate(self, tasks: int) -> float:
        return validation_lls(self.model.network, self.source.sample(tasks, generator(0, "validation"))).mean().item()

    @torch.no_grad()
    def predict(self, x: Tensor, y: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        found = self.model(*(part[None].to(self.device) for part in (x, y, asked)))
        return found.mean[0].cpu(), found.stddev[0].cpu()


class Textbook:
    def __init__(self, run: Run, source: TaskSource, device: torch.device) -> None:
        self.run = run
        self.source = source
        self.device = device
        self.network = self._network().to(device)
        self.optimiser = torch.optim.Adam(self.network.parameters(), run.training.learning_rate)
        self.schedule = torch.optim.lr_scheduler.CosineAnnealingLR(self.optimiser, run.training.steps)

    def step(self) -> None:
        self.optimiser.zero_grad()
        self._loss(*self.batch()).backward()
        self.optimiser.step()
        self.schedule.step()

    @torch.no_grad()
    def evaluate(self, tasks: int) -> float:
        batches = max(1, tasks // self.run.training.batch_size)
        return sum(self._target_ll(*self.batch()).item() for _ in range(batches)) / batches

    @torch.no_grad()
    def predict(self, x: Tensor, y: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = self._moments(*(part[None].to(self.device) for part in (x, y, asked)))
        return mean.cpu(), variance.sqrt().cpu()

    def batch(self) -> tuple[Tensor, Tensor, int]:
        """x, y, and how many of their points are the context."""
        data = self.run.data
        size = self.run.training.batch_size
        known = int(torch.randint(data.sizes.min_context, data.sizes.max_context + 1, ()))
        points = int(torch.randint(known + data.sizes.min_targets, data.sizes.max_points + 1, ()))
        if not isinstance(data, GPData):
            bank = self.source.bank  # type: ignore[attr-defined]
            positions = torch.rand(size, int(bank.lengths[0])).argsort(1)[:, :points]
            x, y, _ = bank.points(torch.randint(len(bank.lengths), (size,)), positions)
            return x.to(self.device), y.to(self.device), known
        x = X_LIMIT * (2 * torch.rand(size, points, 1, device=self.device) - 1)
        drawn = Hyperparameters(*(a + (b - a) * torch.rand(size, 1, 1, device=self.device) for a, b in data.ranges))
        covariance = data.covariance(x, x, drawn) + data.noise_std**2 * torch.eye(points, device=self.device)
        return (
            x,
            MultivariateNormal(torch.zeros_like(covariance[..., 0]), covariance).sample().float()[..., None],
            known,
        )

    def _network(self) -> Any:
        return textbook.MODELS[self.run.model.name](self.run.model, *self.run.data.shape)

    def _loss(self, x: Tensor, y: Tensor, known: int) -> Tensor:
        scored = x.shape[1] - known * isinstance(self.network, textbook.Transformer)
        return textbook.loss(
            self.network(x, y, known, self.run.objective.particles), float(self.run.objective.alpha), scored
        )

    def _target_ll(self, x: Tensor, y: Tensor, known: int) -> Tensor:
        each = self.network.predict(x[:, :known], y[:, :known], x[:, known:], PARTICLES).log_prob(y[:, known:])
        return each.sum(-1).logsumexp(0).mean() - math.log(PARTICLES)

    def _moments(self, x: Tensor, y: Tensor, asked: Tensor) -> tuple[Tensor, Tensor]:
        each = self.network.predict(x, y, asked, PARTICLES)
        return each.mean.mean(0), each.variance.mean(0) + each.mean.var(0)


def others(run: Run, source: TaskSource, device: torch.device) -> dict[str, Contender]:
    """The other implementations of a run's model."""
    return {TEXTBOOK: Textbook(run, source, device)} if run.model.name in textbook.MODELS else {}
