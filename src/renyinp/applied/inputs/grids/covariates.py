"""Gridded covariates, such as height, at any places."""

from typing import Any

import numpy as np
import scipy

from renyinp.applied.inputs.grids.columns import Columns, unwrapped
from renyinp.applied.inputs.grids.conventions import masked
from renyinp.applied.inputs.grids.coordinates import coordinates_in, numbers_of
from renyinp.applied.inputs.grids.netcdf import Gridded, as_dataset, named, variable
from renyinp.applied.inputs.spreadsheets.limits import check_size
from renyinp.errors import InputError

_LEAST_COMPARED = 3


class Covariates:
    """Grids of further inputs. A covariate is taken from the first grid that has it."""

    def __init__(self, *grids: Gridded | None) -> None:
        self.datasets = [as_dataset(grid) for grid in grids if grid is not None]

    @property
    def names(self) -> str:
        return ", ".join(repr(str(name)[:40]) for each in self.datasets for name in list(each)[:10])

    def completed(self, name: str, columns: Columns, x: np.ndarray) -> np.ndarray:
        """A covariate at stations: their own values, or else the grid's. A grid in other units is refused."""
        own = x[:, columns.inputs.index(name)]
        gridded = self.at(name, columns, x)
        both = np.isfinite(own) & np.isfinite(gridded)
        if both.sum() >= _LEAST_COMPARED:
            ours = own[both]
            theirs = gridded[both]
            if np.median(np.abs(ours - theirs)) > max(min(ours.std(), theirs.std()), np.abs(ours).mean() / 4):
                found = f"{np.median(theirs):.4g} on the grid where the stations have {np.median(ours):.4g}"
                raise InputError(f"{name!r} is about {found}; give both in the units of training")
        return np.where(np.isnan(own), gridded, own)

    def is_regular(self, name: str, columns: Columns) -> bool:
        dataset = self._with(name)
        along = [each.dims for each in coordinates_in(dataset, columns)] if columns.space else []
        return (
            [*map(len, along)] == [1, 1]
            and {*along[0], *along[1]} == set(variable(dataset, name).squeeze().dims)
            and along[0] != along[1]
        )

    def _with(self, name: str) -> Any:
        return next(each for each in self.datasets if named(name, each.variables) is not None)

    def has(self, name: str) -> bool:
        return any(named(name, each.variables) is not None for each in self.datasets)

    def at(self, name: str, columns: Columns, x: np.ndarray) -> np.ndarray:
        """A covariate at some places: bilinear, the nearest cell beside a blank, and NaN half a cell past the edge."""
        dataset = self._with(name)
        if not columns.space or (columns.kinds and columns.kinds[columns.inputs.index(name)].levels):
            raise InputError(f"{name!r} can come from a grid only if it is a number, and the model has --space")
        axes, values = _regular(variable(dataset, name).squeeze(), coordinates_in(dataset, columns), columns)
        asked = x[:, :2].copy()
        if columns.is_on_sphere:
            asked[:, 0] = unwrapped(asked[:, 0], axes[0])
            axes[0] = unwrapped(axes[0], axes[0])
        for at in range(2):
            axes[at], firsts = np.unique(axes[at], return_index=True)
            ends = axes[at][[0, -1]]
            steps = np.diff(axes[at])[[0, -1]]
            values = values.take(firsts, at)
            goes_round = columns.is_on_sphere and at == 0 and 0 < 360 - np.ptp(ends) < 1.5 * steps.max()
            beyond = np.add(ends[::-1], [-360, 360]) if goes_round else ends + steps * [-0.5, 0.5]
            axes[at] = np.concatenate([beyond[:1], axes[at], beyond[1:]])
            values = np.pad(values, [(int(at == each),) * 2 for each in range(2)], "wrap" if goes_round else "edge")
        interpolate = scipy.interpolate.RegularGridInterpolator(axes, values, bounds_error=False)
        found = interpolate(asked)
        found[np.isnan(found)] = interpolate(asked[np.isnan(found)], method="nearest")
        if np.isnan(found).all():
            raise InputError(
                f"the grid of {name!r} covers none of the places; check the order and the signs of their coordinates"
            )
        return found


def _regular(covariate: Any, coordinates: list[Any], columns: Columns) -> tuple[list[np.ndarray], np.ndarray]:
    dimensions = [dimension for each in coordinates for dimension in each.dims]
    if len(dimensions) != 2 or set(dimensions) != set(covariate.dims) or covariate.ndim != 2:
        found = ", ".join(map(str, covariate.dims))
        raise InputError(
            f"a gridded covariate must vary along the two coordinates alone, but {covariate.name!r} has {found}"
        )
    check_size(covariate.size // 10, 10, f"the grid of {covariate.name!r}")
    axes = [numbers_of(each, columns).to_numpy() for each in coordinates]
    return axes, masked(covariate).transpose(*dimensions).to_numpy().astype(float)
