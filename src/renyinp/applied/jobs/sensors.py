"""Where new measurements would cut the variance of a map most."""

from collections.abc import Sequence

import numpy as np
import torch

from renyinp.applied.jobs.expert import Belief
from renyinp.applied.jobs.measurements import Choice, best_batch

MAX_CELLS = 2500


def evenly_thinned(coordinates: np.ndarray, most: int = MAX_CELLS) -> np.ndarray:
    """The first place in each box, for the smallest boxes that leave no more than `most`."""
    kept = np.arange(len(coordinates))
    box = np.ptp(coordinates, axis=0).max() / most
    while len(kept) > most:
        kept = kept[np.unique(coordinates[kept] // box, axis=0, return_index=True)[1]]
        box = 1.2 * box
    return np.sort(kept)


def least_variance(
    belief: Belief, latents: Sequence[int], sites: np.ndarray, cells: np.ndarray, areas: np.ndarray, count: int
) -> Choice:
    """The `sites` that most cut the variance at the `cells`, weighted by area. A gain is a share of today's.

    `sites` and `cells` are indices into the belief's rows.
    """
    parts = []
    for latent in latents:
        for variances, across, noise_variances in belief.covariances(latent, sites):
            among = across[sites] + noise_variances[sites].diag_embed()
            weights = torch.from_numpy(areas) / (variances[cells] @ torch.from_numpy(areas))
            weighted = across[cells] * weights.sqrt()[:, None]
            parts.append((among.numpy(), (weighted.T @ weighted).numpy()))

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
