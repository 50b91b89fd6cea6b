"""Several runs' weights as the rows of one matrix, and their losses in one call."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks
from torch.nn.attention import SDPBackend, sdpa_kernel

from renyinp.method.distributions import NeuralProcess
from renyinp.method.objectives import Objective
from renyinp.method.objectives.paper import GENERAL_FORMS
from renyinp.method.tasks import Tasks
from renyinp.training.devices import activation_budget
from renyinp.training.feed import TrainingBatch
from renyinp.training.run import Run

Start = Callable[[Run], NeuralProcess]
"""Makes the network from which a run's training starts."""

CPU_POINTS = 2400
CPU_VMAP_WORK = 2**29
"""The most particles × tasks × points × weights at which a CPU takes a stack's runs in one call, and not in turn."""


def stack_key(run: Run) -> Hashable:
    """Runs with equal keys differ only in seed, α or data, and can train as one stack."""
    return (
        run.model,
        run.data.shape,
        bool(run.data.links),
        run.data.moments is None,
        GENERAL_FORMS.get(run.objective.name, run.objective.name),
        run.objective.model_dump_json(exclude={"name", "alpha"}),
        run.training,
    )


def pieces(
    network: NeuralProcess, objective: Objective, batch: TrainingBatch
) -> Iterator[tuple[Tensor, TrainingBatch]]:
    """The pieces of a batch, each with its share of the loss. A CPU takes a few tasks, which fit its cache."""
    (tasks, noise) = batch
    size = max(1, CPU_POINTS // max(1, tasks.context.slots + tasks.target.slots))
    # Another loss than the usual one may not be a mean over tasks.
    if not noise.is_cpu or size >= tasks.size or type(objective).loss is not Objective.loss:
        yield noise.new_ones(()), batch
        return
    counted = network.scored(tasks).present.any(-1)
    for rows in (slice(start, start + size) for start in range(0, tasks.size, size)):
        piece = tasks.select(rows)
        drawn = noise[:, rows]
        if not (network.noise.per_point and network.scores_context):
            piece = piece.trimmed()
            drawn = drawn[:, :, : max(1, piece.target.slots)]
        yield counted[rows].sum() / counted.sum().clamp(min=1), TrainingBatch(piece, drawn)


class _Loss(nn.Module):
    """A module around the objective, so that `functional_call` covers all that it asks of the network."""

    def __init__(self, network: NeuralProcess, objective: Objective) -> None:
        super().__init__()
        self.network = network
        self.objective = objective

    def forward(self, tasks: Tasks, noise: Tensor, alpha: Tensor) -> Tensor:
        return self.objective.loss(self.network, tasks, noise, alpha)


class Stack:
    """Runs that train together: `weights` has a row for each, and `vmap` computes their losses in one call."""

    def __init__(self, runs: Sequence[Run], device: torch.device, start: Start = Run.build) -> None:
        self.runs = list(runs)
        self.device = device
        modules = [_Loss(start(run), run.objective).to(device).requires_grad_() for run in runs]
        self._loss = modules[0]
        self.shapes = {name: weight.shape for name, weight in self._loss.named_parameters()}
        self.weights = torch.stack([nn.utils.parameters_to_vector(each.parameters()) for each in modules]).detach()
        # Each run's own module reads its row of the matrix, so that a run taken alone needs no `functional_call`.
        self._modules = [(each, list(each.parameters())) for each in modules]
        for (_, parameters), row in zip(self._modules, self.weights, strict=True):
            nn.utils.vector_to_parameters(row, parameters)
        self._bytes_a_point = 0.0
        self._buffers = {
            name: torch.stack([each.get_buffer(name) for each in modules]) for name, _ in self._loss.named_buffers()
        }

    @property
    def template(self) -> NeuralProcess:
        """A network of the stack's kind, to ask what noise it needs."""
        return self._loss.network

    def losses_and_gradients(
        self, batch: TrainingBatch, alphas: Tensor
    ) -> tuple[Float[Tensor, " runs"], Float[Tensor, "runs weights"]]:
        size = self.runs_a_call(batch, alphas)
        if size == 1:
            gradients = torch.empty_like(self.weights)
            return torch.stack([self._alone(row, batch, alphas, out) for row, out in enumerate(gradients)]), gradients
        return self.batched(self.weights, batch, alphas, size)

    def batched(self, weights: Tensor, batch: TrainingBatch, alphas: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """The losses and gradients at `weights`, with `size` runs in each call of `vmap`."""
        groups = [
            self._rows(slice(start, start + size), weights, batch, alphas) for start in range(0, len(weights), size)
        ]
        with self._plain_attention():
            parts = [_differentiate(torch.vmap(self._one_loss), *group) for group in groups]
        if len(parts) == 1:
            return parts[0]
        return torch.cat([loss for loss, _ in parts]), torch.cat([gradient for _, gradient in parts])

    def network(self, index: int, weights: Float[Tensor, " weights"]) -> NeuralProcess:
        """A network of its own for one run, with the given weights."""
        network = self.runs[index].build().to(self.device)
        with torch.no_grad():
            for weight, value in zip(network.parameters(), self._unflatten(weights).values(), strict=True):
                weight.copy_(value)
            for name, buffer in network.named_buffers("network"):
                buffer.copy_(self._buffers[name][index])
        return network.eval()

    def _alone(self, row: int, batch: TrainingBatch, alphas: Tensor, gradient: Tensor) -> Tensor:
        """One run's loss. Its gradient is written straight into its row of the stack's."""
        module, parameters = self._modules[row]
        losses: list[Tensor] = []
        own = TrainingBatch(batch.tasks.select(row), batch.noise[row])
        for share, (tasks, noise) in pieces(self.template, self._loss.objective, own):
            with torch.enable_grad():
                loss = module(tasks, noise, alphas[row])
            parts = [part.flatten() for part in torch.autograd.grad(loss, parameters, share, materialize_grads=True)]
            if losses:
                gradient.add_(torch.cat(parts))
            else:
                torch.cat(parts, out=gradient)
            losses.append(share * loss.detach())
        return torch.stack(losses).sum()

    def runs_a_call(self, batch: TrainingBatch, alphas: Tensor) -> int:
        """How many runs go in one call of `vmap`. That shares overhead, which on a CPU pays only for small runs."""
        points = max(1, batch.tasks.context.slots + batch.tasks.target.slots)
        rows = batch.noise.shape[1:3].numel() * points
        if len(self.runs) == 1 or (self.device.type == "cpu" and rows * self.weights.shape[1] > CPU_VMAP_WORK):
            return 1
        if not self.takes_vmap(batch, alphas):
            return 1
        return max(1, int(activation_budget(self.device) / (self._bytes_a_point * points)))

    def takes_vmap(self, batch: TrainingBatch, alphas: Tensor) -> bool:
        """Whether `vmap` can run the network. A researcher's may have a GRU, say, or read a tensor's value."""
        if not self._bytes_a_point:
            points = max(1, batch.tasks.context.slots + batch.tasks.target.slots)
            try:
                self._bytes_a_point = self._activation_bytes(batch, alphas) / points
            except RuntimeError:
                if not self.runs[0].model.is_plug_in:
                    raise
                self._bytes_a_point = math.inf
        return self._bytes_a_point < math.inf

    def _plain_attention(self) -> AbstractContextManager:
        """A block without fused attention, which has no batching rule on a CPU and would loop over the runs.

        torch's switch reaches every thread, so it is used only for a researcher's model. Ours avoid that kernel anyway.
        """
        return sdpa_kernel(SDPBackend.MATH) if self.runs[0].model.is_plug_in else nullcontext()

    def _activation_bytes(self, batch: TrainingBatch, alphas: Tensor) -> int:
        """The bytes that one run keeps for its backward pass."""
        kept: dict[int, Tensor] = {}

        def note(tensor: Tensor) -> None:
            kept[id(tensor)] = tensor

        weights, *rest = self._rows(slice(1), self.weights, batch, alphas)
        with torch.enable_grad(), self._plain_attention(), saved_tensors_hooks(note, lambda packed: packed):
            torch.vmap(self._one_loss)(weights.detach().requires_grad_(), *rest)  # type: ignore[arg-type]
        return sum(tensor.nbytes for tensor in kept.values())

    def _rows(
        self, rows: slice, weights: Tensor, batch: TrainingBatch, alphas: Tensor
    ) -> tuple[Tensor, dict[str, Tensor], TrainingBatch, Tensor]:
        buffers = {name: buffer[rows] for name, buffer in self._buffers.items()}
        return weights[rows], buffers, TrainingBatch(batch.tasks.select(rows), batch.noise[rows]), alphas[rows]

    def _one_loss(self, weights: Tensor, buffers: dict[str, Tensor], batch: TrainingBatch, alpha: Tensor) -> Tensor:
        return torch.func.functional_call(self._loss, self._unflatten(weights) | buffers, (*batch, alpha))

    def _unflatten(self, weights: Tensor) -> dict[str, Tensor]:
        parts = weights.split([shape.numel() for shape in self.shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}


def _differentiate(
    loss: Callable[..., Tensor], weights: Tensor, buffers: dict[str, Tensor], batch: TrainingBatch, alpha: Tensor
) -> tuple[Tensor, Tensor]:
    weights = weights.detach().requires_grad_()
    with torch.enable_grad():
        losses = loss(weights, buffers, batch, alpha)
        return losses.detach(), torch.autograd.grad(losses.sum(), weights)[0]
