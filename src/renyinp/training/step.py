"""One optimiser step for a whole stack."""

import torch
from torch import Tensor

from renyinp.training.adam import Adam
from renyinp.training.devices import computing_in
from renyinp.training.feed import TrainingBatch
from renyinp.training.soap import Soap
from renyinp.training.stack import Stack


class TrainingStep:
    """One step of loss, gradient and optimiser. It only updates tensors in place, so a CUDA graph can replay it.

    Set `alphas` and `learning_rate` before each call, and call the optimiser's `between_steps` after it.
    """

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.clip_norm = stack.runs[0].training.clip_norm
        weights = stack.weights
        self.alphas = weights.new_zeros(len(weights))
        self.learning_rate = weights.new_zeros(())
        self.optimiser = Soap(weights, stack.shapes) if stack.runs[0].training.optimiser == "soap" else Adam(weights)
        self.loss_sum = weights.new_zeros(len(weights), dtype=torch.float64)
        self.healthy = torch.ones_like(self.alphas, dtype=torch.bool)
        """False from the first step at which a run's loss or gradient was not finite."""
        self.healthy_steps = torch.zeros_like(self.alphas, dtype=torch.int64)

    @property
    def state(self) -> dict[str, Tensor]:
        """Every tensor that a step changes. All but `adam_steps` have a row for each run."""
        names = ("loss_sum", "healthy", "healthy_steps")
        return {"weights": self.stack.weights} | self.optimiser.state | {name: getattr(self, name) for name in names}

    def __call__(self, batch: TrainingBatch) -> None:
        with computing_in(self.stack.runs[0].training.precision, self.stack.device):
            self.update(*self.stack.losses_and_gradients(batch, self.alphas))

    def update(self, losses: Tensor, gradient: Tensor) -> None:
        # Every reduction stays within a row, so one run's NaN never reaches another.
        norm = gradient.norm(dim=1)
        self.healthy &= losses.isfinite() & norm.isfinite()
        self.healthy_steps += self.healthy
        self.loss_sum += losses.where(self.healthy, 0)
        if self.clip_norm:
            gradient *= (self.clip_norm / (norm + 1e-6)).clamp(max=1)[:, None]
        # Asking whether all are healthy would make a GPU wait, but it spares a CPU a pass over the weights.
        if not (gradient.is_cpu and self.healthy.all()):
            gradient.masked_fill_(~self.healthy[:, None], 0)
        self.optimiser.update(gradient, self.learning_rate)
