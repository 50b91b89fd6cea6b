"""How a Gaussian process shares out each output's variance: between series, within a series, and noise.

Over some rows with the covariance K, the variance of a series' own average is the mean of K. That is the variance
between series. The rest of the mean of K's diagonal is the variance within one. The mean curve is in neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.applied.models.fields import FieldModel
from renyinp.applied.summary.ranges import InputRanges
from renyinp.applied.tables.expert.reference import ReferenceGP
from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.training.data.schema import TableSchema
from renyinp.training.data.units import Units

COLUMNS = ["output", "between_share", "within_share", "noise_share", "typical", "noise_std", "most_noise_std"]


class _Moments(NamedTuple):
    """A GP's prior, averaged over some rows. Each field has a value for each latent."""

    mean: Tensor
    between: Tensor
    signal: Tensor
    noise: Tensor

    @classmethod
    def of(cls, mean: Tensor, covariance: Tensor, noise_variance: Tensor) -> "_Moments":
        signal = covariance.diagonal(dim1=-2, dim2=-1).mean(-1)
        return cls(mean.mean(-1), covariance.mean((-2, -1)), signal, noise_variance.mean(-1))

    @classmethod
    def stack(cls, several: Sequence["_Moments"]) -> "_Moments":
        return cls(*map(torch.stack, zip(*several, strict=True)))

    def averaged(self) -> "_Moments":
        return _Moments(*(part.mean(0) for part in self))


@torch.no_grad()
def variation_of_series(
    gps: Sequence[ReferenceGP], ranges: InputRanges, varying: tuple[int, ...], points: int
) -> pd.DataFrame:
    """The variation in some pooled GPs with the same units, over the ranges of the inputs that vary in a series.

    `points` is the length of the longest series.
    """
    units = gps[0].units
    x = units.x.standardise(torch.from_numpy(ranges.spread_over(varying)))[None]
    each = []
    for gp, _ in gps:
        prior = gp.prior(x.to(gp.low.device))
        each.append(_Moments.of(prior.mean[0], gp.covariance(prior, prior)[0], prior.noise[0].square()))
    typical = units.x.standardise(torch.from_numpy(ranges.typical))
    most_noise = torch.stack([_most_noise(gp, typical, points) for gp, _ in gps]).mean(0)
    return _table(_Moments.stack(each).averaged(), units, ranges.schema, most_noise)


def _most_noise(gp: PooledGP, typical: Tensor, points: int) -> Tensor:
    """The variance that second differences of a series' values would take for noise (Gasser et al. 1986).

    A few points can't tell noise from a rough process. This counts both, and so is an upper bound.
    """
    # The points are evenly spaced, and spread as widely as those of a usual series.
    places = torch.arange(points).to(gp.low) - (points - 1) / 2
    x = typical.to(gp.low).repeat(1, points, 1)
    x[..., 0] = (gp.low[0] + gp.high[0]) / 2 + gp.spread * places / places.std(correction=0)
    prior = gp.prior(x)
    covariance = gp.covariance(prior, prior)[0] + prior.noise[0].square().diag_embed()
    differences = torch.eye(points).to(x).diff(min(2, points - 1), 0)
    return ((differences @ covariance) * differences).sum((-2, -1)) / differences.square().sum()


@torch.no_grad()
def variation_of_fields(model: FieldModel, ranges: InputRanges) -> pd.DataFrame:
    """The variation over the places of training, at one time."""
    x = np.tile(ranges.typical, (len(model.outline), 1))
    x[:, ranges.shown] = model.outline
    by_latent = []
    for process in model.processes:
        locations = process.locations(model.encoder.places(x))
        priors = [kernel(locations) for kernel in process.kernels]
        each = [_Moments.of(prior.mean, prior.covariance(prior), prior.noise_variance) for prior in priors]
        by_latent.append(_Moments.stack(each).averaged())
    return _table(_Moments.stack(by_latent), model.units, ranges.schema, torch.tensor(torch.nan))


def _table(moments: _Moments, units: Units, schema: TableSchema, most_noise: Tensor) -> pd.DataFrame:
    """The shares of each output's variance. A real one also has its noise in its own units, at a `typical` value."""
    mean, between, signal, noise = (part.cpu() for part in moments)
    total = signal + noise
    unbounded = units.y.replace(bounds=())

    def in_own_units(variance: Tensor) -> Tensor:
        return (unbounded.restore(mean + variance.sqrt()) - unbounded.restore(mean - variance.sqrt())) / 2

    shares = between / total, (signal - between) / total, noise / total
    noise_stds = in_own_units(noise), in_own_units(most_noise.cpu().maximum(noise))
    by_latent = torch.stack([*shares, units.y.restore(mean), *noise_stds], 1)
    table = pd.DataFrame(by_latent[: len(schema.y)].numpy(), columns=COLUMNS[1:]).assign(output=schema.y)[COLUMNS]
    kinds = np.array([output.kind for output in schema.outputs])
    table.loc[kinds != "real", ["typical", "noise_std", "most_noise_std"]] = np.nan
    return table[kinds != "category"].reset_index(drop=True)
