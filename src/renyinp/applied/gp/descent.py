"""The loop that fits a Gaussian process's hyperparameters."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import torch
from torch import Tensor

_KEPT = ("step", "exp_avg", "exp_avg_sq")


class Descent:
    """Adam with cosine decay. A step whose gradient isn't finite is skipped."""

    def __init__(
        self, weights: Sequence[Tensor], steps: int, rate: float, momentum: float, clip_norm: float = math.inf
    ) -> None:
        self.weights = [weight.requires_grad_() for weight in weights]
        self.steps = steps
        self.rate = rate
        self.clip_norm = clip_norm
        self.done = 0
        self._adam = torch.optim.Adam(self.weights, betas=(momentum, 0.95), fused=True)

    def run(self, loss: Callable[[int], Tensor]) -> Iterator[int]:
        """Take the remaining steps, and yield the number done after each. `loss` is given the step's number, from 0."""
        for step in range(self.done, self.steps):
            self._adam.param_groups[0]["lr"] = self.rate * (1 + math.cos(math.pi * step / self.steps)) / 2
            self._adam.zero_grad()
            with torch.enable_grad():
                loss(step).backward()
            if torch.nn.utils.clip_grad_norm_(self.weights, self.clip_norm).isfinite():
                self._adam.step()
            self.done = step + 1
            yield self.done

    def state(self) -> dict[str, Tensor]:
        """The weights, Adam's moments and the step count, for `resume`."""
        state = {"done": torch.tensor(self.done)}
        for at, weight in enumerate(self.weights):
            state[f"{at}.weight"] = weight
            state |= {f"{at}.{name}": value for name, value in self._adam.state[weight].items()}
        return state

    @torch.no_grad()
    def resume(self, state: Mapping[str, Tensor]) -> None:
        self.done = int(state["done"])
        for at, weight in enumerate(self.weights):
            weight.copy_(state[f"{at}.weight"])
            if f"{at}.step" in state:
                self._adam.state[weight] = {name: state[f"{at}.{name}"].to(weight.device) for name in _KEPT}
