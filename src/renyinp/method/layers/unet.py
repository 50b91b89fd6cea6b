"""A U-Net over a grid of one or two inputs (Ronneberger et al. 2015), with its skips added in."""

import math
from itertools import pairwise, zip_longest

import torch
from jaxtyping import Float
from torch import Tensor, nn


class _Convolution(nn.Module):
    """A convolution whose weights have their channels last, as the grids do, so that no call has to reorder them."""

    def __init__(self, inputs: int, channels: int, width: int, kernel: int, stride: int = 1, gain: float = 1.0) -> None:
        super().__init__()
        along = kernel, stride, (kernel - stride) // 2
        across = along if inputs == 2 else (1, 1, 0)
        shape, self.stride, self.padding = zip(across, along, strict=True)
        self.weight = nn.Parameter(gain * torch.randn(width, *shape, channels) / math.sqrt(channels * kernel**inputs))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, grid: Tensor) -> Tensor:
        return nn.functional.conv2d(grid, self.weight.permute(0, 3, 1, 2), self.bias, self.stride, self.padding)


class _TransposedConvolution(_Convolution):
    """The transpose of a convolution from `channels` to `width`, with a bias of its own."""

    def __init__(self, inputs: int, channels: int, width: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, channels, width, kernel, stride)
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, grid: Tensor) -> Tensor:
        weight = self.weight.permute(0, 3, 1, 2)
        return nn.functional.conv_transpose2d(grid, weight, self.bias, self.stride, self.padding)


class UNet(nn.Module):
    """A U-Net in which each level below the first halves the grid. A grid of one input has a single row.

    A weight costs least where the grid is coarse, so the finest level has half the width, the two finest have no
    layer of their own, and the coarsest has two.
    """

    def __init__(self, inputs: int, channels: int, width: int, levels: int) -> None:
        super().__init__()
        kernel, halving = (5, 4) if inputs == 1 else (3, 2)
        widths = [max(1, width // 2), *[width] * (levels - 1)]
        pairs = list(pairwise(widths))
        self.outputs = widths[0]
        self.has_one_input = inputs == 1
        self.first = _Convolution(inputs, channels, widths[0], 5, gain=2**0.5)
        self.down = nn.ModuleList(_Convolution(inputs, *pair, halving, 2, gain=2**0.5) for pair in pairs)
        self.across = nn.ModuleList(_Convolution(inputs, width, width, kernel, gain=0.5) for _ in pairs)
        self.up = nn.ModuleList(_TransposedConvolution(inputs, *pair, halving, 2) for pair in reversed(pairs))

    def forward(self, grid: Float[Tensor, "tasks channels rows columns"]) -> list[Tensor]:
        """The features at every level on the way up, with the finest first."""
        # With one input, the tasks become the rows of a single grid, which a CPU takes faster. No layer mixes rows.
        order = (2, 1, 0, 3) if self.has_one_input else (0, 1, 2, 3)
        skips = [self.first(grid.permute(order)).relu_()]
        for down in self.down:
            skips.append(down(skips[-1]).relu_())
        hidden = skips.pop()
        levels = []
        if self.across:
            hidden = hidden + self.across[0](hidden).relu_()
        for across, up in zip_longest(self.across[1:], self.up):
            levels.append(hidden if across is None else hidden + across(hidden).relu_())
            hidden = up(levels[-1]).add_(skips.pop()).relu_()
        return [each.permute(order) for each in (hidden, *reversed(levels))]
