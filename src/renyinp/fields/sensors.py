"""Where new measurements would cut the variance of a map most."""

import numpy as np
import torch

from renyinp.decisions.measurements import Choice, best_batch
from renyinp.errors import InputError
from renyinp.fields.model import FieldModel

MAX_CELLS, MAX_STATIONS = 2500, 5000


def evenly_thinned(coordinates: np.ndarray, most: int = MAX_CELLS) -> np.ndarray:
    """The first place in each box, for the smallest boxes that leave no more than `most`."""
    kept, box = np.arange(len(coordinates)), np.ptp(coordinates, axis=0).max() / most
    while len(kept) > most:
        kept, box = kept[np.unique(coordinates[kept] // box, axis=0, return_index=True)[1]], 1.2 * box
    return np.sort(kept)


@torch.no_grad()
def least_variance(
    model: FieldModel,
    outputs: list[int],
    stations: np.ndarray,
    sites: np.ndarray,
    cells: np.ndarray,
    areas: np.ndarray,
    count: int,
) -> Choice:
    """Among the `sites`, for the variance at the `cells`, each by its area. A gain is a share of today's variance.

    A Gaussian process's variance depends on where the stations are, and not on what they read.
    """
    if len(stations) > MAX_STATIONS:
        raise InputError(
            f"suggest takes up to {MAX_STATIONS:,} stations, not {len(stations):,}; give those near the region"
        )
    columns, scales, parts = model.description.columns, model.description.scales, []
    for process in (model.processes[at] for at in outputs):
        described = [process.climate.at(scales.places(columns, each)) for each in (stations, sites, cells)]
        for kernel in process.kernels:
            known, new, mapped = map(kernel, described)
            given = known.given(known.mean)
            at_new, at_cells = (given.reach(each.covariance(known)) for each in (new, mapped))
            among = new.covariance(new) - at_new @ at_new.T + new.noise_variance.diag_embed()
            variances = mapped.variance - mapped.noise_variance - at_cells.square().sum(-1)
            weights = torch.from_numpy(areas) / (variances @ torch.from_numpy(areas))
            across = (mapped.covariance(new) - at_cells @ at_new.T) * weights.sqrt()[:, None]
            parts.append((among.numpy(), (across.T @ across).numpy()))

    def losses(chosen: list[int]) -> np.ndarray:
        """Measurements whose covariance is A, and C with the map, remove tr(A⁻¹ Cᵀ C) of its variance."""
        removed = np.zeros(len(sites))
        for among, reach in parts:
            block = np.ix_(chosen, chosen)
            slopes = np.linalg.solve(among[block], among[chosen])
            further = reach.diagonal() + (slopes * (reach[block] @ slopes - 2 * reach[chosen])).sum(0)
            left = (among.diagonal() - (slopes * among[chosen]).sum(0)).clip(1e-12)
            removed += np.trace(np.linalg.solve(among[block], reach[block])) + further / left
        return 1 - removed / len(parts)

    return best_batch(losses, len(sites), count, 1.0)
