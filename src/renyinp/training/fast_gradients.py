"""A stack's gradients for one padded shape, by the fastest way that agrees with the plain one."""

from collections.abc import Callable
from functools import partial

import torch
import torch._inductor
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from renyinp.errors import notify
from renyinp.training.devices import Precision, computing_in
from renyinp.training.feed import TrainingBatch
from renyinp.training.products import FastProducts
from renyinp.training.stack import Stack

Gradients = Callable[[TrainingBatch, Tensor], tuple[Tensor, Tensor]]
"""From a batch and each run's α to each run's loss and gradient."""

_TOLERANCES: dict[Precision, float] = {"float32": 0.01, "tf32": 0.1, "bfloat16": 0.25}
"""How far a run's gradient may lie from the plain one, as a share of its length.

Rounding matters more as training goes on: half-way, bfloat16 moves an NP's gradient by 5%.
"""
_COMPILER_OPTIONS = {
    # The compiler's own rewriting of products would take long, and undo ours.
    "pattern_matcher": False,
}


def fast_gradients(stack: Stack, example: TrainingBatch, alphas: Tensor, *, compiled: bool) -> Gradients:
    """The fast step for batches of the example's shape. If it fails on the example, a note says why."""
    precision = stack.runs[0].training.precision
    with computing_in("float32", stack.device):
        _, expected = stack.losses_and_gradients(example, alphas)
    try:
        with computing_in(precision, stack.device):
            fast = _compiled(stack, example, alphas) if compiled else partial(_with_split_products, stack)
            error = _worst_error(fast(example, alphas)[1], expected)
    # A missing C compiler, an operation that can't be traced and a GPU that is too old each raise their own kind.
    except Exception as failure:
        reason = f"failed ({str(failure).strip().partition(chr(10))[0] or type(failure).__name__})"
    else:
        if error <= _TOLERANCES[precision]:
            return fast
        reason = f"gave a gradient {error:.0%} away from the plain one's"
    notify(f"the {'compiled' if compiled else 'fast'} step {reason}, so training goes on with the plain step")
    return stack.losses_and_gradients


def _with_split_products(stack: Stack, batch: TrainingBatch, alphas: Tensor) -> tuple[Tensor, Tensor]:
    with FastProducts():
        return stack.losses_and_gradients(batch, alphas)


def _compiled(stack: Stack, example: TrainingBatch, alphas: Tensor) -> Gradients:
    """`torch.compile` can't differentiate through `vmap` itself, so it is given a trace of both passes."""
    runs_a_call = stack.runs_a_call(example, alphas)
    bfloat16 = stack.runs[0].training.precision == "bfloat16"

    def both_passes(weights: Tensor, alphas: Tensor, *batch: Tensor) -> tuple[Tensor, Tensor]:
        with FastProducts(fused=True, bfloat16=bfloat16):
            return stack.batched(weights, TrainingBatch.of(batch), alphas, runs_a_call)

    inputs = [stack.weights, alphas, *example.tensors]
    graph = make_fx(both_passes, tracing_mode="fake", _allow_non_fake_inputs=True)(*inputs)
    graph.graph.eliminate_dead_code()
    # The compiler may lay a tensor out otherwise than the trace saw it, and a view of it could then be impossible.
    for node in graph.graph.find_nodes(op="call_function", target=torch.ops.aten.view.default):
        node.target = torch.ops.aten.reshape.default
    graph.recompile()
    with torch.no_grad():
        program = _compile(graph, inputs)

    @torch.no_grad()
    def gradients(batch: TrainingBatch, alphas: Tensor) -> tuple[Tensor, Tensor]:
        return program(stack.weights, alphas, *batch.tensors)

    return gradients


def _compile(graph: GraphModule, inputs: list[Tensor]) -> Callable:
    return torch._inductor.compile(graph, inputs, _COMPILER_OPTIONS)  # type: ignore[arg-type]


def _worst_error(found: Tensor, expected: Tensor) -> float:
    """Over the runs that have not diverged."""
    lengths = expected.norm(dim=1)
    errors = (found - expected).norm(dim=1) / lengths.clamp(min=torch.finfo(lengths.dtype).tiny)
    return errors.nan_to_num(torch.inf, torch.inf).where(lengths.isfinite(), 0).max().item()
