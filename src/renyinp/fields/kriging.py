"""The baseline: universal kriging of one field by itself, with a linear drift, a Matérn 3/2 field and a nugget."""

import numpy as np
import torch
from torch import Tensor

from renyinp.distributions import Gaussian
from renyinp.fields.matern import distances, matern
from renyinp.fields.places import EARTH_KM, Columns, Places

_LENGTHS = torch.logspace(-2, 0.6, 14, dtype=torch.float64)
"""As shares of the greatest distance between the known places."""
_NUGGETS = torch.logspace(-6, 1.5, 31, dtype=torch.float64)
_SPARE_VALUES = 4


def universal_kriging(known: Places, values: Tensor, asked: Places, directions: Tensor) -> Gaussian:
    """Its length, nugget and variance are those of the greatest restricted likelihood, on a grid of the first two.

    The drift runs along `directions` of space and along the covariates, if there are enough values to tell it.
    """
    here, there = (torch.from_numpy(each.nearness) for each in (known, asked))
    drift, new_drift = (
        torch.column_stack([torch.ones_like(each.time), each.position @ directions, each.covariates])
        for each in (known, asked)
    )
    # Only the drift's independent columns are kept, since a category's levels add up to the constant.
    _, strengths, basis = torch.linalg.svd(drift, full_matrices=False)
    basis = basis[strengths > 1e-8 * strengths[0]].T
    if len(values) < basis.shape[1] + _SPARE_VALUES:
        basis = torch.eye(drift.shape[1], 1, dtype=drift.dtype)
    drift, new_drift, among = drift @ basis, new_drift @ basis, distances(here, here)
    lengths, freedom = _LENGTHS * among.max().clamp(min=1e-6), max(1, len(values) - drift.shape[1])

    # In each length's eigenvectors the covariance is diagonal, whatever the nugget.
    spectra, vectors = torch.linalg.eigh(matern(among / lengths[:, None, None], 1.5))
    precisions = 1 / (spectra.clamp(min=0)[:, None] + _NUGGETS[:, None])
    design, turned = (vectors.mT @ drift)[:, None], (vectors.mT @ values)[:, None]
    information = design.mT @ (precisions[..., None] * design)
    slopes = torch.linalg.solve(information, design.mT @ (precisions * turned)[..., None])
    residuals = turned - (design @ slopes)[..., 0]
    variances = (precisions * residuals.square()).sum(-1).clamp(min=1e-20) / freedom
    losses = freedom * variances.log() - precisions.log().sum(-1) + information.slogdet().logabsdet
    length, nugget = best = np.unravel_index(int(losses.argmin()), losses.shape)

    across = matern(distances(there, here) / lengths[length], 1.5) @ vectors[length]
    weights = across * precisions[best]
    unexplained = new_drift - weights @ design[length, 0]
    of_drift = (unexplained * torch.linalg.solve(information[best], unexplained.T).T).sum(-1)
    variance = variances[best] * (1 + _NUGGETS[nugget] - (weights * across).sum(-1) + of_drift)
    return Gaussian(new_drift @ slopes[best][:, 0] + weights @ residuals[best], variance.clamp(min=1e-20).sqrt())


def drift_directions(columns: Columns, centre: tuple[float, ...]) -> Tensor:
    """A region of the Earth has two, which lie flat at its centre. A domain that goes round it has all three."""
    middle = torch.tensor(centre, dtype=torch.float64)
    if not columns.is_on_sphere or middle.norm() < EARTH_KM / 2:
        return torch.eye(len(centre), dtype=torch.float64)
    return torch.linalg.svd(middle[None]).Vh[1:].T
