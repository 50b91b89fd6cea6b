"""What a model keeps of a table: its schema, its ranges, and the sizes of its training tasks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from renyinp.applied.fitting.links import latent_values
from renyinp.applied.fitting.point_masses import at_point_masses, point_masses_in
from renyinp.applied.fitting.scales import input_scale, standardising
from renyinp.applied.inputs.observations.axes import varies_within_series
from renyinp.applied.inputs.observations.links import links_of
from renyinp.applied.inputs.observations.notes import note_copies, note_missing_inputs
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.tables.networks.pooled_process import TRAINED_CONTEXT
from renyinp.errors import InputError, check_range, notify
from renyinp.training.data.links import Link
from renyinp.training.data.sizes import Sizes
from renyinp.training.data.table import Ranges, TableData
from renyinp.training.data.units import Bounds, Units

MIN_SERIES = 3
MAX_ENCODED = 256
MAX_LATENTS = 64
_TARGETS = 16
"""The most target points of a training task."""
_FORECAST_SHARE = 0.4


def describe(observations: Observations, bounds: Sequence[Bounds] = ()) -> TableData:
    """The table's description, with its outputs standardised but not yet warped."""
    _check_there_is_enough(observations)
    note_missing_inputs(observations)
    note_copies(observations)
    schema = observations.schema
    rows = observations.usable_rows
    x = observations.x[rows]
    y = observations.y[rows]
    longest = int(observations.known_counts.max())
    links = links_of(observations)
    point_masses = point_masses_in(observations)
    if any(ends != (None, None) for ends in point_masses):
        bounds = at_point_masses(bounds, point_masses)
        links = links or (Link(),) * len(schema.y)
    y_scale = standardising(latent_values(observations, links))
    all_bounds = [*bounds, *[(None, None)] * (len(y_scale.shift) - len(bounds))] if bounds else ()
    data = TableData(
        **dict(schema),
        scaling=Units(
            x=input_scale(x, schema),
            y=y_scale.replace(bounds=all_bounds),
            links=links,
            has_exposure=schema.has_exposure,
        ),
        x_range=_ranges(x, 0),
        y_range=_ranges(y, 2 * np.array(standardising(y).scale)),
        staggered_length=_staggered_length(observations),
        fingerprint=observations.fingerprint(),
        forecasts=_FORECAST_SHARE,
        sizes=Sizes(
            min_context=0,
            max_context=min(TRAINED_CONTEXT, longest - 1),
            min_targets=1,
            max_points=min(TRAINED_CONTEXT + _TARGETS, longest),
        ),
    )
    check_range("the number of numeric inputs and levels", data.shape[0], 1, MAX_ENCODED)
    check_range("the number of outputs, with a category's levels", data.shape[1], 1, MAX_LATENTS)
    return data


def continued(data: TableData, earlier: TableData, digest: str) -> TableData:
    """A table's description in the units of an earlier fit, whose networks know no others."""

    def widest(first: Ranges, second: Ranges) -> list[tuple[float, float]]:
        return [(min(ends), max(ends)) for ends in np.hstack([first, second]).tolist()]

    return data.replace(
        scaling=earlier.scaling.replace(y=earlier.scaling.y.replace(bounds=data.scaling.y.bounds)),
        x_range=widest(data.x_range, earlier.x_range),
        y_range=widest(data.y_range, earlier.y_range),
        start=digest,
    )


def constant_outputs(observations: Observations) -> list[str]:
    """The outputs on which beating a baseline would mean nothing, each with a notice that says why."""
    schema = observations.schema
    rows = observations.usable_rows
    x = pd.DataFrame(observations.x[rows])
    y = pd.DataFrame(observations.y[rows])
    constant = [name for name, count in zip(schema.y, y.nunique(), strict=True) if count == 1]
    for name in constant:
        notify(f"column {name!r} has the same value in every row, so there is nothing to predict")
    if not varies_within_series(x.to_numpy(), observations.series[rows]).any():
        names = ", ".join(map(repr, schema.x))
        notify(f"no input ({names}) changes within a series, so there is no course to learn; check --task and --x")
    return list(schema.y) if (x.nunique() <= 1).all() else constant


def _check_there_is_enough(observations: Observations) -> None:
    schema = observations.schema
    usable = observations.usable_series
    if len(usable) < MIN_SERIES:
        raise InputError(
            f"fit needs at least {MIN_SERIES} series with two or more known rows each, "
            f"but {' with '.join(map(repr, schema.series_columns))} gives {len(usable)}"
        )
    if (short := np.flatnonzero(observations.known_counts < 2)).size:
        notify(f"left out {observations.listed(short)}: fewer than two known rows")
    values = np.hstack([observations.x, observations.y])[observations.usable_rows]
    for name, is_empty in zip([*schema.x, *schema.y], np.isnan(values).all(0), strict=True):
        if is_empty:
            raise InputError(f"column {name!r} has no values to learn from")


def _staggered_length(observations: Observations) -> float:
    """The length of the longest series if they start at different places, with a notice; and otherwise 0."""
    schema = observations.schema
    rows = observations.usable_rows
    axis = pd.Series(observations.axis[rows]).groupby(observations.series[rows])
    starts = axis.min()
    lengths = axis.max() - axis.min()
    none_covers_half = 2 * lengths.max() < axis.max().max() - starts.min()
    # Rows at random places start apart too, by a few times the gap between them.
    by_chance = 3 * (lengths / (axis.size() - 1)).median()
    starts_lie_apart = starts.quantile(0.9) - starts.quantile(0.1) > lengths.median() / 4 + by_chance
    if schema.inputs[schema.along].levels or lengths.max() == 0 or not (none_covers_half or starts_lie_apart):
        return 0.0
    notify(
        f"the series start at different values of {schema.x[schema.along]!r}; if what they share is their course "
        "from a start, such as a patient's first visit, give --align start"
    )
    return float(lengths.max())


def _ranges(values: np.ndarray, margin: np.ndarray | float) -> Ranges:
    return tuple(zip((np.nanmin(values, 0) - margin).tolist(), (np.nanmax(values, 0) + margin).tolist(), strict=True))
