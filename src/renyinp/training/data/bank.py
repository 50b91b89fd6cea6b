"""Tasks from a bank, which is a stored set of functions such as images or series, and the rule that splits one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from jaxtyping import Float, Int
from torch import Tensor

from renyinp.method.distributions import Gaussian
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.streams import uniform
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data.sizes import Sizes, uniform_integers
from renyinp.training.data.source import TaskSource


class Bank(Protocol):
    @property
    def lengths(self) -> Int[Tensor, " functions"]:
        """How many points each function has."""

    def points(self, functions: Int[Tensor, " tasks"], positions: Int[Tensor, "tasks points"]) -> Points: ...


@dataclass(frozen=True)
class RaggedBank:
    """Functions of any lengths, one after another, each in order of its first input. NaN is a missing output."""

    x: Float[Tensor, "rows inputs"]
    y: Float[Tensor, "rows outputs"]
    lengths: Int[Tensor, " functions"]
    holds_intervals: bool = False
    """Whether y is the low ends of some intervals and then their high ends, with NaN for an end that is absent."""

    @classmethod
    def of(cls, functions: Sequence[tuple[Tensor, Tensor]]) -> "RaggedBank":
        """A bank made from an (x, y) pair for each function."""
        x, y = (torch.cat(parts).float() for parts in zip(*functions, strict=True))
        return cls(x, y, torch.tensor([len(inputs) for inputs, _ in functions]))

    def with_values(self) -> "RaggedBank":
        """The bank with each interval replaced by the mean of a standard normal value that lies in it."""
        if not self.holds_intervals:
            return self
        intervals = Intervals.of(Points(self.x, self.y, ~self.y.isnan()))
        expected = intervals.truncated(Gaussian(self.y.new_zeros(()), self.y.new_ones(()))).mean
        return RaggedBank(self.x, expected.where(intervals.mask, torch.nan), self.lengths)

    def points(self, functions: Tensor, positions: Tensor) -> Points:
        rows = (self.lengths.cumsum(0) - self.lengths)[functions, None] + positions
        y = self.y[rows]
        return Points(self.x[rows], y, ~y.isnan())


@dataclass(frozen=True)
class BankSource(TaskSource):
    """Takes the functions in random order, each once before any comes again, and splits each at random.

    Tasks are drawn on the CPU, where the bank is, and then moved to the generator's device.
    """

    bank: Bank
    sizes: Sizes
    forecasts: float = 0.0
    """The share of tasks whose context all comes before their targets."""
    plotted_points: int = 4096
    """The most points of a function that `whole` gives."""

    def sample(self, count: int, generator: torch.Generator) -> Tasks:
        return self._draw(count, _on_cpu(generator))[0].to(generator.device)

    def whole(self, count: int, generator: torch.Generator) -> Tasks:
        tasks, functions = self._draw(count, _on_cpu(generator))
        lengths = self.bank.lengths[functions, None]
        shown = lengths.clamp(max=self.plotted_points)
        slot = torch.arange(int(shown.max()))
        curves = first_points(self.bank, functions, slot.minimum(shown - 1) * lengths // shown, shown[:, 0])
        return Tasks(tasks.context, curves.cleaned()).to(generator.device)

    def _functions(self, count: int, generator: torch.Generator) -> Tensor:
        available = len(self.bank.lengths)
        rounds = torch.rand(-(-count // available), available, generator=generator, dtype=torch.float64)
        return rounds.argsort(1).flatten()[:count]

    def _draw(self, count: int, generator: torch.Generator) -> tuple[Tasks, Tensor]:
        functions = self._functions(count, generator)
        lengths = self.bank.lengths[functions]
        positions = distinct_positions(lengths, self.sizes.max_points, generator)
        context, targets = self.sizes.draw(lengths, generator)
        if self.forecasts:
            forecast = uniform((count, 1), generator) < self.forecasts
            positions = _earliest_first(positions, lengths, context, generator).where(forecast, positions)
        return self.sizes.split(self.bank.points(functions, positions), context, targets), functions


def functions_in(source: TaskSource) -> int | None:
    """How many functions a source splits into tasks, under any wrappers. None if it makes fresh ones."""
    if isinstance(source, BankSource):
        return len(source.bank.lengths)
    wrapped = getattr(source, "source", None)
    return functions_in(wrapped) if isinstance(wrapped, TaskSource) else None


def first_points(bank: Bank, functions: Tensor, positions: Tensor, counts: Tensor) -> Points:
    """The points at `positions`, of which only each task's first `counts` are real."""
    x, y, mask = bank.points(functions, positions)
    return Points(x, y, mask & (torch.arange(positions.shape[1]) < counts[:, None])[..., None])


def distinct_positions(lengths: Tensor, slots: int, generator: torch.Generator) -> Int[Tensor, "tasks slots"]:
    """For each length, min(length, slots) distinct positions below it in random order, and then zeros.

    Floyd's algorithm picks them at a cost that doesn't grow with the length.
    """
    wanted = lengths.clamp(max=slots)
    chosen = lengths.new_zeros(slots, len(lengths))
    for slot in range(slots):
        last = lengths - wanted + slot
        drawn = uniform_integers(torch.zeros_like(last), last, generator)
        chosen[slot] = last.where((chosen[:slot] == drawn).any(0), drawn)
    real = torch.arange(slots) < wanted[:, None]
    return _shuffled((chosen.T * real), (~real).float(), generator)


def _earliest_first(positions: Tensor, lengths: Tensor, context: Tensor, generator: torch.Generator) -> Tensor:
    """Reorder so that the first `context` positions are the earliest, with the later ones shuffled after them."""
    slot = torch.arange(positions.shape[1])
    padding = slot >= lengths[:, None]
    ordered = positions.where(~padding, lengths[:, None] - 1).sort(1).values
    return _shuffled(ordered, (slot >= context[:, None]).float() + padding, generator)


def _shuffled(values: Tensor, groups: Tensor, generator: torch.Generator) -> Tensor:
    """Shuffle each row within its groups, which are whole numbers in rising order."""
    keys = groups + torch.rand(values.shape, generator=generator, dtype=torch.float64)
    return values.gather(1, keys.argsort(1))


def _on_cpu(generator: torch.Generator) -> torch.Generator:
    if generator.device.type == "cpu":
        return generator
    return torch.Generator().manual_seed(int(torch.randint(2**62, (), generator=generator, device=generator.device)))
