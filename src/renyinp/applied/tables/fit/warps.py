"""The warp of each output under which a pooled GP explains a table best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from renyinp.applied.fitting.folds import Folds
from renyinp.applied.fitting.links import latent_values, with_standard_latents
from renyinp.applied.fitting.scales import Asinh, with_warps
from renyinp.applied.tables.fit.gp import descend, new_gps, penalty
from renyinp.applied.tables.networks.pooled import LEARNED, PooledGP
from renyinp.method.distributions import Warp
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.tasks import Points
from renyinp.training.data.bank import RaggedBank
from renyinp.training.data.table import TableData
from renyinp.training.data.units import WarpShape

_LEAST_WIDTH = 0.02
"""The least width of a warp, in stds of y. Many equal values, such as dry days, would otherwise draw it to 0."""
_CROWDED = 0.25
"""An output has a long tail if half of its values lie within this many stds of the least."""


class _Search(NamedTuple):
    """Where the search for each latent's warp starts, in stds of its values."""

    centre: Tensor
    width: Tensor
    least_width: Tensor
    in_widths: Tensor
    """Whether the centre moves by widths, and not by stds. Counts and amounts may span many powers of ten."""
    is_warped: Tensor
    """Whether each latent gets a warp. The latent values of levels never do."""


def with_output_warps(
    data: TableData, folds: Folds, steps: int, only_long_tails: bool = False, amounts: Sequence[int] = ()
) -> TableData:
    """The table's description, with a fitted warp for each output.

    Campaigns take `only_long_tails`: any other warp would favour their poor results, and inflate the best.
    """
    bank = folds.bank(data.units)
    scale = data.scaling.y
    values = latent_values(folds.observations, data.links)
    # Without links, the search reads the bank's own float32 numbers.
    standardised = scale.standardise(torch.from_numpy(values)) if data.links else bank.y.double()
    search = _search(data, standardised, only_long_tails)
    if not search.is_warped.any():
        return data
    (gp,) = new_gps(1, bank, flexible=True, seed=folds.seed)
    centres, widths = _fit_warp(gp, bank, standardised, search, steps, folds.seed)
    warps: list[Asinh | None] = []
    for at, (shift, unit) in enumerate(zip(scale.shift, scale.scale, strict=True)):
        # Rounded, so that the last digits of a sum, which vary with the threads, don't make another run of this fit.
        width = float(f"{widths[at]:.2g}")
        start = float(search.centre[at])
        centre = (
            start + width * round((centres[at] - start) / width, 2) if search.in_widths[at] else round(centres[at], 2)
        )
        warps.append(Asinh(shift + unit * centre, unit * width) if search.is_warped[at] else None)
    # The warp of an amount goes on below its limit, where no value was seen.
    floors = scale.warp().floor.numpy()
    floors[list(amounts)] = floors[list(amounts)].clip(min=0)
    at_floors = np.where(search.in_widths.numpy() & np.isfinite(floors), floors, np.nan)
    data = data.replace(scaling=data.scaling.replace(y=with_warps(scale, np.vstack([values, at_floors]), warps)))
    if not data.links:
        return data
    return data.replace(scaling=data.scaling.replace(y=with_standard_latents(data.units, folds.bank(data.units).y)))


def marking_amounts(data: TableData, amounts: Sequence[int]) -> TableData:
    """The description with a straight warp for each amount that has neither a warp nor a floor.

    A warp that starts at or above 0 is how the expert knows an amount, whose floor `jobs.floors` then guesses.
    """
    y = data.scaling.y
    bends = list(y.bends or [None] * len(y.shift))
    for at in (at for at in amounts if bends[at] is None and y.warp().floor[at] < 0):
        bends[at] = WarpShape(low=y.shift[at], high=y.shift[at], offset=0, gain=1)
    return data.replace(scaling=data.scaling.replace(y=y.replace(bends=bends if any(bends) else ())))


def _search(data: TableData, y: Tensor, only_long_tails: bool) -> _Search:
    sample = _sample_of(y)
    ones = torch.ones(y.shape[1], dtype=torch.float64)
    low, high = _ranges(y)
    centre = low.where(sample.pow(3).nansum(0) > 0, high)
    search = _Search(centre, ones, _LEAST_WIDTH * ones, ones < 0, ones > 0)
    search.is_warped[len(data.y) :] = False
    for at, output in enumerate(data.outputs):
        search.is_warped[at] = not output.levels
        is_amount = data.links and output.kind == "real" and centre[at] == low[at] and _has_a_low_limit(data, at)
        above = (y[:, at] - low[at])[y[:, at] > low[at]]
        has_a_long_tail = not output.levels and len(above) and above.unique().median() < _CROWDED
        if only_long_tails and output.kind == "real" and not has_a_long_tail:
            search.is_warped[at] = False
        elif len(above) and (output.kind == "count" or is_amount or has_a_long_tail):
            search.centre[at] = low[at]
            search.width[at] = above.median()
            search.in_widths[at] = True
            search.least_width[at] = min(_LEAST_WIDTH, float(above.min()) / 2)
    return search


def _has_a_low_limit(data: TableData, at: int) -> bool:
    bounds = data.scaling.y.bounds
    return data.outputs[at].is_censored or (bool(bounds) and bounds[at][0] is not None)


def _fit_warp(
    gp: PooledGP, bank: RaggedBank, y: Tensor, search: _Search, steps: int, seed: int
) -> tuple[list[float], list[float]]:
    """The centre and the width of each warp, in the bank's units. `y` has a typical value of each observation."""
    (low, high) = _ranges(y)
    y = _sample_of(y)
    moved = torch.zeros_like(low)
    log_width = search.width.log()
    values = {name: gp.get_buffer(name).clone() for name in LEARNED}
    seen = ~y.isnan()
    far = torch.full_like(low, math.inf)

    def centre_and_width() -> tuple[Tensor, Tensor]:
        width = search.least_width + log_width.exp()
        return search.centre + moved * width.where(search.in_widths, 1), width

    def loss(_: Tensor, points: Points) -> Tensor:
        warp = Warp(*centre_and_width(), low, high, 0 * low, torch.ones_like(low), -far, far)
        warped = warp.standardise(y.nan_to_num()) * seen
        count = seen.sum(0).clamp(min=1)
        offset = warped.sum(0) / count
        variance = ((warped - offset) * seen).square().sum(0) / count
        warp = warp._replace(offset=offset, gain=(variance + 1e-6).sqrt())
        ends = points.y.double().split(len(low), -1)
        given = torch.cat([warp.standardise(end).where(search.is_warped, end) for end in ends], -1)
        fits = functional_call(gp, values, (points._replace(y=given),)).sum()
        # An interval has a probability, and only an exact value has a density that the warp changes.
        is_exact = Intervals.of(points).is_exact if bank.holds_intervals else points.mask
        jacobian = (warp.slope(ends[0]).log() * is_exact).sum()
        return penalty(values) / len(bank.lengths) - (fits + jacobian) / len(given)

    for _ in descend([moved, log_width, *values.values()], loss, bank, steps, seed):
        pass
    centres, widths = centre_and_width()
    return centres.tolist(), widths.tolist()


def _ranges(y: Tensor) -> tuple[Tensor, Tensor]:
    return y.nan_to_num(math.inf).amin(0), y.nan_to_num(-math.inf).amax(0)


def _sample_of(y: Tensor) -> Tensor:
    return y[:: max(1, len(y) // 5000)]
