"""The totals of fields over regions, and the areas of their cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.cells import Grid
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.observations.names import series_of
from renyinp.applied.inputs.observations.notes import are_copies
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.sums import Cells, weights_for, with_row_counts


def totals_by_field(
    observations: Observations,
    fields: pd.DataFrame,
    field_of: np.ndarray,
    regions: Sequence[pd.Series],
    measure: str,
    sizes: np.ndarray | None,
) -> Cells:
    """A total for each field and region, over the observations' last rows, which the other arguments describe."""
    rows = np.arange(len(observations.x) - len(field_of), len(observations.x))
    region_of = series_of(regions, len(rows))[1]
    of_rows = np.full(len(observations.x), -1)
    _, firsts, of_rows[rows] = np.unique(
        field_of * (region_of.max() + 1) + region_of, return_index=True, return_inverse=True
    )
    of_rows[are_copies(observations)] = -1
    labels = [fields.iloc[field_of[firsts]], *(region.iloc[firsts].to_frame() for region in regions)]
    frame = pd.concat([each.reset_index(drop=True) for each in labels], axis=1)
    names = [" / ".join(row) or "the field" for row in frame.astype(str).to_numpy().tolist()]
    sizes = None if sizes is None else np.append(np.zeros(rows[0]), sizes)
    weights = sizes if measure == "sum" and sizes is not None else weights_for(measure, of_rows, sizes)
    return Cells(of_rows, weights, measure, with_row_counts(frame, observations, of_rows), names, np.arange(len(frame)))


def cell_areas(grid: Grid, columns: Columns) -> np.ndarray | None:
    """Each cell's area: in km² on the sphere, or else in the coordinates' unit squared. None for scattered places."""
    shape = tuple(grid.axes.sizes.values())
    if len(shape) != 2 or min(shape) < 2:
        return None
    positions = columns.positions(grid.coordinates(columns)).reshape(*shape, -1)
    one_way, other_way = (np.asarray(np.gradient(positions, axis=axis)) for axis in (0, 1))
    squares = (one_way**2).sum(-1) * (other_way**2).sum(-1) - (one_way * other_way).sum(-1) ** 2
    return np.sqrt(np.nan_to_num(squares).clip(0)).ravel()
