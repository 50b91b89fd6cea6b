"""From scattered points to a regular grid and back: the set convolutions of a convolutional neural process."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.errors import InputError, notify
from renyinp.method.tasks import Points, Query

MAX_CELLS = 2**16
CHANNELS_AN_OUTPUT = 3
_MARGIN = 2
"""How many cells a point's B-spline reaches to either side."""


class InnerGrid(NamedTuple):
    """A square grid for each task, with `side` cells along each input and `density` cells to a unit."""

    centre: Float[Tensor, "tasks 1 inputs"]
    side: int
    density: float

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns. One input makes a single row, so that the same layers serve one and two inputs."""
        return (1, self.side) if self.centre.shape[-1] == 1 else (self.side, self.side)

    def coarsened(self, factor: int) -> "InnerGrid":
        return InnerGrid(self.centre, self.side // factor, self.density / factor)

    def spread(self, points: Points) -> Float[Tensor, "tasks channels rows columns"]:
        """The points as channels on the grid: for each output, their density, a weighted sum and their local mean."""
        x, y, mask = points.cleaned()
        cells, weights = self._stencil(x)
        shares = (weights[..., None] * torch.cat([mask.to(y.dtype), y], -1)[:, :, None]).flatten(1, 2)
        blank = shares.new_zeros(len(shares), math.prod(self.shape), shares.shape[-1])
        amount, total = blank.scatter_add(1, cells.flatten(1)[..., None].expand_as(shares), shares).chunk(2, -1)
        channels = torch.cat([amount.log1p(), total / (1 + amount), total / (0.01 + amount)], -1)
        return channels.unflatten(1, self.shape).permute(0, 3, 1, 2)

    def read(
        self, grids: Float[Tensor, "copies_of_tasks width rows columns"], query: Query
    ) -> Float[Tensor, "copies tasks points width"]:
        """Interpolate the grids at the query. There may be several grids for each task, such as one a particle."""
        cells, weights = self._stencil(query.x.where(query.mask[..., None], 0))
        (tasks, points, _) = cells.shape
        count = math.prod(self.shape)
        values = grids.permute(0, 2, 3, 1).flatten(1, 2).unflatten(0, (len(grids) // tasks, tasks))
        if count <= 64 * cells.shape[-1]:
            # On a short grid, one product is faster than picking out rows, above all in the backward pass.
            return weights.new_zeros(tasks, points, count).scatter_add(2, cells, weights) @ values
        rows = cells + count * torch.arange(tasks, device=cells.device)[:, None, None]
        picked = values.flatten(1, 2).index_select(1, rows.flatten()).unflatten(1, cells.shape)
        return (picked * weights[..., None]).sum(-2)

    def _stencil(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The 4 or 16 cells around each point, and their weights under a cubic B-spline. Off the grid, those are 0."""
        position = (x - self.centre) * self.density + self.side / 2
        cells = position.floor()[..., None] + torch.arange(-1, 3, device=x.device)
        distance = (position[..., None] - cells).abs()
        weights = ((2 - distance).relu() ** 3 - 4 * (1 - distance).relu() ** 3) / 6
        weights = weights * ((cells >= 0) & (cells < self.side))
        cells = cells.clamp(0, self.side - 1).long()
        if x.shape[-1] == 1:
            return cells[:, :, 0], weights[:, :, 0]
        cells = self.side * cells[:, :, 0, :, None] + cells[:, :, 1, None]
        return cells.flatten(2), (weights[:, :, 0, :, None] * weights[:, :, 1, None]).flatten(2)


class GridWindow(NamedTuple):
    """The rule for placing a task's grid: around 0 while the task fits there, and otherwise around the task."""

    extent: float
    density: float
    stride: int
    """The cells that make one cell of the U-Net's coarsest level. The grid moves and grows by whole strides."""

    @property
    def side(self) -> int:
        return self._whole_strides(self.extent * self.density)

    def over(self, context: Points, query: Query, may_grow: bool) -> InnerGrid:
        """The grid that covers these inputs. Growing it reads their values, which a training step may not do."""
        x = torch.cat([context.x, query.x], 1).detach()
        is_real = torch.cat([context.present, query.mask], 1)[..., None]
        padded = torch.nn.functional.pad(torch.cat([x, -x], -1).where(is_real, -1e9), (0, 0, 0, 1), value=-1e9)
        high, minus_low = padded.amax(1, keepdim=True).chunk(2, -1)
        reach = (self.side / 2 - _MARGIN) / self.density
        step = self.stride / self.density
        centre = (((high - minus_low) / (2 * step)).round() * step).where(high.maximum(minus_low) > reach, 0)
        needed = float((high - centre).maximum(minus_low + centre).max()) if may_grow else 0
        if needed <= reach:
            return InnerGrid(centre, self.side, self.density)
        side = self._whole_strides(2 * (needed * self.density + _MARGIN))
        if side ** x.shape[-1] > MAX_CELLS:
            raise InputError(f"these inputs lie so far apart that the model's grid would pass {MAX_CELLS:,} cells")
        notify(f"some inputs span more than the model's extent of {self.extent:g}, which is all that training reads")
        return InnerGrid(centre, side, self.density)

    def _whole_strides(self, cells: float) -> int:
        return self.stride * math.ceil(cells / self.stride)
