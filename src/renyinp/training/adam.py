"""Adam, for a whole stack at once."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Adam on `weights`, which has a row for each run. It updates tensors in place, so a CUDA graph can replay it."""

    def __init__(self, weights: Tensor, betas: tuple[float, float] = (0.9, 0.999)) -> None:
        self.weights = weights
        self.betas = betas
        self.first_moment = torch.zeros_like(weights)
        self.second_moment = torch.zeros_like(weights)
        self.steps = weights.new_zeros(())

    @property
    def state(self) -> dict[str, Tensor]:
        """The optimiser's tensors, by name. All but `adam_steps` have a row for each run."""
        return {"first_moment": self.first_moment, "second_moment": self.second_moment, "adam_steps": self.steps}

    def update(self, gradient: Tensor, learning_rate: Tensor) -> None:
        adam(
            [self.weights],
            [gradient],
            [self.first_moment],
            [self.second_moment],
            [],
            [self.steps],
            fused=True,
            capturable=gradient.is_cuda,
            amsgrad=False,
            beta1=self.betas[0],
            beta2=self.betas[1],
            lr=learning_rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )

    def between_steps(self, done: int) -> None:
        """Do any work that a CUDA graph cannot capture. SOAP has some, and Adam none."""
