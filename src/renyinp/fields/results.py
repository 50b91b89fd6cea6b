"""Maps in the user's terms: a long table, or an xarray object."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from renyinp.fields.conventions import VALID
from renyinp.fields.maps import Column
from renyinp.fields.netcdf import xarray
from renyinp.fields.survey import Axes, Survey
from renyinp.observations.results import check_free
from renyinp.spreadsheets.limits import check_size

STATISTIC = "statistic"
_NOT_OF_A_RESULT = (*VALID, "actual_range", "ancillary_variables", "cell_measures", "coordinates", "grid_mapping")


@dataclass(frozen=True)
class Maps:
    survey: Survey
    cells: Axes
    columns: list[Column]
    found: list[Any]
    """For each field, [columns, cells]. They may be Dask's."""
    outputs: list[Any] = field(default_factory=list)
    """The user's DataArrays, if the data came as those."""
    attributes: dict[str, Any] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """Blank cells are left out."""
        fields, names = self.survey.axes.frame, names_of(self.survey, self.columns)
        check_size(len(fields) * len(self.cells.frame), len(names), "the result")
        check_free(self.cells.frame, [*names, *fields])
        values = np.concatenate([np.asarray(each[: len(names)]) for each in self.found], 1)
        kept = np.flatnonzero(np.isfinite(values[0]))
        rows = (
            each.iloc[at].reset_index(drop=True)
            for each, at in zip((fields, self.cells.frame), np.divmod(kept, len(self.cells.frame)), strict=True)
        )
        return pd.concat([*rows, pd.DataFrame(values[:, kept].T, columns=names)], axis=1)

    def dataset(self) -> Any:
        sizes, variables = self.survey.axes.sizes | self.cells.sizes, {}
        for at, (name, column) in enumerate(zip(names_of(self.survey, self.columns), self.columns, strict=True)):
            values = np.stack([each[at] for each in self.found]).reshape(tuple(sizes.values()))
            variables[name] = (tuple(sizes), values, self._attributes_of(column))
        coordinates = self.survey.axes.coordinates | self.cells.coordinates
        if self.cells.projection:
            coordinates |= self.cells.projection.variables
        dataset = xarray().Dataset(variables, coordinates, self.attributes)
        is_as_given = self.outputs and set(self.outputs[0].dims) == set(sizes)
        return dataset.transpose(*self.outputs[0].dims) if is_as_given else dataset

    def data_array(self) -> Any:
        """The statistics lie along a new first dimension."""
        array = (
            self.dataset()
            .to_dataarray(STATISTIC, self.outputs[0].name)
            .assign_coords({STATISTIC: [each.suffix for each in self.columns]})
        )
        array.attrs = self._attributes_of(self.columns[0])
        return array

    def _attributes_of(self, column: Column) -> dict[str, Any]:
        own = self.outputs[column.output].attrs if self.outputs else {}
        attributes = {key: value for key, value in own.items() if key not in _NOT_OF_A_RESULT}
        if self.survey.units and self.survey.units[column.output]:
            attributes.setdefault("units", self.survey.units[column.output])
        if self.cells.projection:
            attributes["grid_mapping"] = self.cells.projection.attribute
        if column.suffix != "mean":
            # A std or a probability is no longer the quantity that the standard name means.
            attributes.pop("standard_name", None)
            attributes["long_name"] = f"{column.suffix} of {own.get('long_name', self.survey.columns.y[column.output])}"
        return attributes | ({"units": "1"} if column.suffix.startswith("p_") else {})


def names_of(survey: Survey, columns: list[Column]) -> list[str]:
    return [f"{survey.columns.y[each.output]}_{each.suffix}" for each in columns]
