"""How a GPU computes the batched matrix products of a stack."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_BLOCKS = 512
"""About this many separate products keep every multiprocessor of a large GPU busy."""
_LEAST_TERMS = 256
"""A part of a sum with fewer terms would spend more on writing its result than on computing it."""
_MANY_ROWS = 8192
"""A product this long has a row for each particle and point."""
_THIN = 4
"""A product with a side this short leaves the matrix units idle."""


class FastProducts(TorchDispatchMode):
    """Rewrites every batched product in its block, in the forward and the backward pass alike.

    A weight's gradient is a sum over tens of thousands of rows. cuBLAS gives each run's to a single block of
    threads, so here it is split into parts, which are added afterwards.

    Two more rewrites pay only where a compiler fuses them with their neighbours, as `fused` says. A thin product
    becomes a sum of elementwise products. With `bfloat16`, a product of many rows is taken in that type.
    """

    def __init__(self, *, fused: bool = False, bfloat16: bool = False) -> None:
        super().__init__()
        self.fused = fused
        self.bfloat16 = fused and bfloat16

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.ops.aten.bmm.default and all(side.numel() for side in args):
            return self._product(*args)
        return function(*args, **(kwargs or {}))

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        count, rows, terms = left.shape
        columns = right.shape[-1]
        if self.fused and min(rows, terms, columns) <= _THIN:
            parts = _parts(terms, 8 * _BLOCKS // count, _LEAST_TERMS // 4)
            return (left[..., None] * right[:, None]).unflatten(2, (parts, -1)).sum(3).sum(2)
        kind = torch.bfloat16 if self.bfloat16 and max(rows, terms) >= _MANY_ROWS else left.dtype
        parts = _parts(terms, _BLOCKS // count, _LEAST_TERMS)
        if parts == 1:
            return torch.bmm(left.to(kind), right.to(kind)).to(left.dtype)
        left_parts = left.mT.to(kind).reshape(count * parts, -1, rows).mT
        right_parts = right.to(kind).reshape(count * parts, -1, columns)
        return torch.bmm(left_parts, right_parts).to(left.dtype).view(count, parts, rows, columns).sum(1)


def _parts(terms: int, most: int, least_terms: int) -> int:
    """Into how many equal parts to split a sum: a power of two, and at most `most`.

    >>> [_parts(terms, 34, 256) for terms in (128, 1024, 32768, 32769)]
    [1, 4, 32, 1]
    """
    limit = max(1, min(most, terms // least_terms))
    return math.gcd(terms, 2 ** int(math.log2(limit)))
