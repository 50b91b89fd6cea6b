"""Falling back from a fast kernel, which has only a first reverse-mode derivative, to the plain formula."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual


def is_transformed(*inputs: Tensor) -> bool:
    """Whether `torch.compile`, one of `torch.func`'s transforms, or a forward derivative is at work on these inputs."""
    if torch.compiler.is_compiling():
        return True
    return torch._C._are_functorch_transforms_active() or any(unpack_dual(each).tangent is not None for each in inputs)


def with_higher_derivatives(result: Tensor, plain: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Make a fast kernel's `result`, which equals `plain(*inputs)`, differentiable to any order.

    An ordinary backward pass goes through the kernel. One that is itself differentiated, or is batched,
    goes through `plain`.
    """
    return _PlainFallback.apply(plain, result, *inputs) if result.requires_grad else result


class _PlainFallback(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plain: Callable[..., Tensor], result: Tensor, *inputs: Tensor) -> Tensor:
        ctx.plain = plain
        ctx.save_for_backward(*inputs)
        return result.detach()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors
        is_batched = torch._C._functorch.is_legacy_batchedtensor(upstream)
        if not (torch.is_grad_enabled() or is_batched or is_transformed(upstream)):
            return None, upstream, *[None] * len(inputs)
        result, pull_back, *_ = torch.func.vjp(ctx.plain, *inputs)
        return None, None, *pull_back(upstream.to(result.dtype))
