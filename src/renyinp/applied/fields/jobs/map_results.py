"""Maps in the user's terms: a long table, or an xarray object."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from renyinp.applied.inputs.grids.conventions import VALID
from renyinp.applied.inputs.grids.netcdf import xarray
from renyinp.applied.inputs.grids.survey import Axes, Survey
from renyinp.applied.inputs.observations.results import check_free
from renyinp.applied.inputs.spreadsheets.limits import check_size
from renyinp.applied.jobs.columns import CHANCE, ResultColumn

STATISTIC = "statistic"
_NOT_OF_A_RESULT = (*VALID, "actual_range", "ancillary_variables", "cell_measures", "coordinates", "grid_mapping")


@dataclass(frozen=True)
class Maps:
    survey: Survey
    fields: Axes
    cells: Axes
    columns: Sequence[ResultColumn]
    found: list[Any]
    """The results of each field as [columns, cells], in NumPy or Dask arrays."""
    outputs: list[Any] = field(default_factory=list)
    """The user's DataArrays, if the data came as those."""
    attributes: dict[str, Any] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """The maps as a long table, without the blank cells."""
        fields = self.fields.frame
        schema = self.survey.observations.schema
        names = [column.name(schema) for column in self.columns]
        check_size(len(fields) * len(self.cells.frame), len(names), "the result")
        check_free(self.cells.frame, [*names, *fields])
        values = np.concatenate([np.asarray(each) for each in self.found], 1)
        kept = np.flatnonzero(np.isfinite(values[0]))
        rows = (
            each.iloc[at].reset_index(drop=True)
            for each, at in zip((fields, self.cells.frame), np.divmod(kept, len(self.cells.frame)), strict=True)
        )
        typed = {
            each.name(schema): each.typed(schema, own[kept]) for each, own in zip(self.columns, values, strict=True)
        }
        return pd.concat([*rows, pd.DataFrame(typed)], axis=1)

    def dataset(self) -> Any:
        """The maps as an xarray Dataset, with each level as its number."""
        sizes = self.fields.sizes | self.cells.sizes
        variables = {}
        for at, column in enumerate(self.columns):
            values = np.stack([each[at] for each in self.found]).reshape(tuple(sizes.values()))
            variables[column.name(self.survey.observations.schema)] = (
                tuple(sizes),
                values,
                self._attributes_of(column),
            )
        coordinates = self.fields.coordinates | self.cells.coordinates
        if self.cells.projection:
            coordinates |= self.cells.projection.variables
        dataset = xarray().Dataset(variables, coordinates, self.attributes)
        is_as_given = self.outputs and set(self.outputs[0].dims) == set(sizes)
        return dataset.transpose(*self.outputs[0].dims) if is_as_given else dataset

    def data_array(self) -> Any:
        """The maps as an xarray DataArray, with the statistics along a new first dimension."""
        array = (
            self.dataset()
            .to_dataarray(STATISTIC, self.outputs[0].name)
            .assign_coords({STATISTIC: [each.suffix for each in self.columns]})
        )
        array.attrs = self._attributes_of(self.columns[0])
        return array

    def _attributes_of(self, column: ResultColumn) -> dict[str, Any]:
        own = self.outputs[column.output].attrs if self.outputs else {}
        attributes = {key: value for key, value in own.items() if key not in _NOT_OF_A_RESULT}
        if self.survey.units and self.survey.units[column.output]:
            attributes.setdefault("units", self.survey.units[column.output])
        if self.cells.projection:
            attributes["grid_mapping"] = self.cells.projection.attribute
        if column.suffix != "mean":
            # A std or a probability is no longer the quantity that the standard name means.
            attributes.pop("standard_name", None)
            attributes["long_name"] = f"{own.get('long_name', self.survey.columns.y[column.output])}: {column.title}"
        return attributes | ({"units": "1"} if column.kind == CHANCE else {})
