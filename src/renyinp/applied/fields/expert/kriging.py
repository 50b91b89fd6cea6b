"""The baselines of a model of fields: universal kriging of one field by itself, and the field's plain mean."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.fields.expert.expert import FieldExpert
from renyinp.applied.fields.expert.places import Places
from renyinp.applied.fields.expert.process import Known
from renyinp.applied.gp.matern import distances, matern
from renyinp.applied.inputs.grids.columns import EARTH_KM, Columns
from renyinp.applied.jobs.baselines import KRIGING, PLAIN_MEAN
from renyinp.applied.jobs.panel import Panel
from renyinp.method.distributions import Gaussian

MOST_GIVEN = 300
_LENGTHS = torch.logspace(-2, 0.6, 14, dtype=torch.float64)
"""The lengths that are tried, as shares of the greatest distance between the known places."""
_NUGGETS = torch.logspace(-6, 1.5, 31, dtype=torch.float64)
_SPARE_VALUES = 4


class Kriging:
    """A linear drift, a Matérn 3/2 field and a nugget, for some known places.

    The drift runs along `directions` of space and along the covariates, if there are enough values to tell it.
    The length, the nugget and the variance are those of the greatest restricted likelihood, on a grid of the first two.
    """

    def __init__(self, known: Places, directions: Tensor) -> None:
        self.directions = directions
        self.here = torch.from_numpy(known.nearness)
        # Only the drift's independent columns are kept, since a category's levels add up to the constant.
        drift = self._drift(known)
        _, strengths, basis = torch.linalg.svd(drift, full_matrices=False)
        self.basis = basis[strengths > 1e-8 * strengths[0]].T
        if len(drift) < self.basis.shape[1] + _SPARE_VALUES:
            self.basis = torch.eye(drift.shape[1], 1, dtype=drift.dtype)
        self.freedom = max(1, len(drift) - self.basis.shape[1])
        among = distances(self.here, self.here)
        self.lengths = _LENGTHS * among.max().clamp(min=1e-6)

        # In each length's eigenvectors the covariance is diagonal, whatever the nugget.
        spectra, self.vectors = torch.linalg.eigh(matern(among / self.lengths[:, None, None], 1.5))
        self.precisions = 1 / (spectra.clamp(min=0)[:, None] + _NUGGETS[:, None])
        self.design = (self.vectors.mT @ drift @ self.basis)[:, None]
        self.information = self.design.mT @ (self.precisions[..., None] * self.design)

    def log_evidence(self, values: Tensor) -> float:
        """The log restricted likelihood at the best settings, up to a constant."""
        return -float(self._fits(values)[-1].min()) / 2

    def predict(self, values: Tensor, asked: Places) -> Gaussian:
        slopes, residuals, variances, losses = self._fits(values)
        length, nugget = best = np.unravel_index(int(losses.argmin()), losses.shape)
        there = torch.from_numpy(asked.nearness)
        across = matern(distances(there, self.here) / self.lengths[length], 1.5) @ self.vectors[length]
        weights = across * self.precisions[best]
        drift = self._drift(asked) @ self.basis
        unexplained = drift - weights @ self.design[length, 0]
        of_drift = (unexplained * torch.linalg.solve(self.information[best], unexplained.T).T).sum(-1)
        variance = variances[best] * (1 + _NUGGETS[nugget] - (weights * across).sum(-1) + of_drift)
        return Gaussian(drift @ slopes[best][:, 0] + weights @ residuals[best], variance.clamp(min=1e-20).sqrt())

    def _fits(self, values: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The slopes, the residuals, the variance and twice the loss, for each length and nugget."""
        turned = (self.vectors.mT @ values)[:, None]
        slopes = torch.linalg.solve(self.information, self.design.mT @ (self.precisions * turned)[..., None])
        residuals = turned - (self.design @ slopes)[..., 0]
        variances = (self.precisions * residuals.square()).sum(-1).clamp(min=1e-20) / self.freedom
        losses = self.freedom * variances.log() - self.precisions.log().sum(-1) + self.information.slogdet().logabsdet
        return slopes, residuals, variances, losses

    def _drift(self, places: Places) -> Tensor:
        return torch.column_stack([torch.ones_like(places.time), places.position @ self.directions, places.covariates])


def kriged(directions: Tensor, known: Known, asked: Places) -> Gaussian:
    """Kriging from the nearest values. An interval is read as its expected value, and adds its variance."""
    if len(known.values.low) < 2:
        return plain_mean(known, asked)
    if len(known.values.low) > MOST_GIVEN:
        distance = np.square(known.places.nearness - asked.nearness.mean(0)).sum(1)
        known = known.select(torch.from_numpy(np.argsort(distance)[:MOST_GIVEN]))
    mean, std = Kriging(known.places, directions).predict(known.values.expected, asked)
    return Gaussian(mean, std.hypot(_std_within(known)))


def plain_mean(known: Known, asked: Places) -> Gaussian:
    values = known.values.expected
    if len(values) < 2:
        return Gaussian(torch.zeros_like(asked.time), torch.ones_like(asked.time))
    spread = values.std().hypot(_std_within(known)).clamp(min=1e-10) * (1 + 1 / len(values)) ** 0.5
    return Gaussian(values.mean().expand_as(asked.time), spread.expand_as(asked.time))


def _std_within(known: Known) -> Tensor:
    zeros = torch.zeros_like(known.values.low)
    return known.values.truncated(Gaussian(zeros, zeros + 1)).std.square().mean().sqrt()


def drift_directions(columns: Columns, centre: tuple[float, ...]) -> Tensor:
    """The directions of a drift: two that lie flat at a region's centre, or all three for the whole Earth."""
    middle = torch.tensor(centre, dtype=torch.float64)
    if not columns.is_on_sphere or middle.norm() < EARTH_KM / 2:
        return torch.eye(len(centre), dtype=torch.float64)
    return torch.linalg.svd(middle[None]).Vh[1:].T


def field_baselines(expert: FieldExpert) -> dict[str, Panel]:
    """A panel for each baseline, with the model's own rows, bounds and kinds of output."""
    directions = drift_directions(expert.encoder.columns, expert.encoder.scales.centre)
    stand_ins = {KRIGING: partial(kriged, directions), PLAIN_MEAN: plain_mean}
    return {name: Panel((replace(expert, stand_in=each),)) for name, each in stand_ins.items()}  # type: ignore[arg-type]
