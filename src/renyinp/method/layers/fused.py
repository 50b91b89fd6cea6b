"""A fused MLP decoder for the CPU, with its backward pass written out.

Nearly all of a step's arithmetic is in the layers that see every particle at every point. Here they run over
a few tasks at a time, in place, so that their activations stay in the processor's cache.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from renyinp.method.layers.fast_paths import is_transformed, with_higher_derivatives

_VALUES_A_THREAD = 160_000
_LEAST_VALUES = 2**17


def suits(at_point: Tensor, particles: Tensor, *weights: Tensor) -> bool:
    """Whether `decode` can take these inputs, and they are large enough for it to be faster."""
    large = len(particles) * at_point.numel() >= _LEAST_VALUES
    ordinary = at_point.is_cpu and not torch.is_autocast_enabled("cpu")
    return large and ordinary and particles.shape[2] == 1 and not is_transformed(at_point, particles, *weights)


def decode(at_point: Tensor, at_particle: Tensor, layers: Sequence[Tensor]) -> Tensor:
    """An MLP of relu(at_point + at_particle), as [particles, tasks, points, outputs].

    `layers` alternates the weights and biases of its layers.
    """
    inputs = at_point, at_particle.expand(-1, len(at_point), -1, -1), *layers
    return with_higher_derivatives(_Decoder.apply(torch.is_grad_enabled(), *inputs), _plainly, *inputs)


def _plainly(at_point: Tensor, at_particle: Tensor, *layers: Tensor) -> Tensor:
    hidden = at_point + at_particle
    for weight, bias in zip(layers[::2], layers[1::2], strict=True):
        hidden = torch.nn.functional.linear(hidden.relu(), weight, bias)
    return hidden


class _Decoder(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, keep: bool, at_point: Tensor, at_particle: Tensor, *layers: Tensor) -> Tensor:
        *inner, (last, last_bias) = zip(layers[::2], layers[1::2], strict=True)
        output = at_point.new_empty(len(last), len(at_particle), *at_point.shape[:2])
        ctx.blocks = list(_blocks(at_point, len(at_particle)))
        ctx.kept = []
        ctx.set_materialize_grads(False)
        scratch = at_point.new_empty(len(at_particle) * at_point[ctx.blocks[0]].numel())
        for tasks, points in ctx.blocks:
            hidden = _first(at_point[tasks, points], at_particle[:, tasks], scratch)
            kept = []
            for weight, bias in inner:
                hidden = torch.addmm(bias, hidden, weight.T).relu_()
                kept.append(hidden)
            part = output[:, :, tasks, points]
            part.copy_((last @ hidden.T).view_as(part))
            ctx.kept.append(kept if keep else [])
        ctx.save_for_backward(at_point, at_particle, *layers)
        return output.add_(last_bias.view(-1, 1, 1, 1)).movedim(0, -1)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        if upstream is None:
            return (None,) * len(ctx.needs_input_grad)
        at_point, at_particle, *layers = ctx.saved_tensors
        upstream = upstream.movedim(-1, 0)
        of_layers = [torch.zeros_like(layer) for layer in layers]
        of_point = torch.empty_like(at_point)
        of_particle = torch.zeros_like(at_particle, memory_format=torch.contiguous_format)
        of_layers[-1] = upstream.sum((1, 2, 3))
        scratch = at_point.new_empty(3, len(at_particle) * at_point[ctx.blocks[0]].numel())
        for (tasks, points), kept in zip(ctx.blocks, ctx.kept, strict=True):
            # The first layer is quicker to compute again than to fetch from memory.
            first = _first(at_point[tasks, points], at_particle[:, tasks], scratch[0])
            hidden = [first, *kept]
            part = upstream[:, :, tasks, points]
            gradient, spare = scratch[1:, : first.numel()].unflatten(1, first.shape)
            of_layers[-2].addmm_(flat := part.flatten(1), hidden[-1])
            _through_relu(torch.mm(flat.T, layers[-2], out=gradient), hidden[-1])
            for at in reversed(range(len(kept))):
                of_layers[2 * at + 1] += gradient.sum(0)
                of_layers[2 * at].addmm_(gradient.T, hidden[at])
                gradient, spare = torch.mm(gradient, layers[2 * at], out=spare), gradient
                _through_relu(gradient, hidden[at])
            shaped = gradient.view(*part.shape[1:], -1)
            torch.sum(shaped, 0, out=of_point[tasks, points])
            of_particle[:, tasks].add_(shaped.sum(2, keepdim=True))
        return None, of_point, of_particle, *of_layers


def _blocks(at_point: Tensor, particles: int) -> Iterator[tuple[slice, slice]]:
    """The slices of tasks and points that fit the cache at once: several whole tasks, or equal parts of one."""
    tasks, points, width = at_point.shape
    fitting = max(1, _VALUES_A_THREAD * torch.get_num_threads() // (particles * width))
    together = max(1, round(fitting / points))
    length = -(-points // max(1, round(points / fitting)))
    for task in range(0, tasks, together):
        for point in range(0, points, length):
            yield slice(task, task + together), slice(point, point + length)


def _first(at_point: Tensor, at_particle: Tensor, scratch: Tensor) -> Tensor:
    """The first layer's output, with a row for each particle and point."""
    shaped = scratch[: len(at_particle) * at_point.numel()].view(-1, *at_point.shape)
    return torch.add(at_point, at_particle, out=shaped).relu_().flatten(0, 2)


def _through_relu(gradient: Tensor, output: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward.grad_input(gradient, output, 0, grad_input=gradient)
