"""A model of fields, with the fields that it is asked about."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from renyinp.errors import InputError, counted, notify
from renyinp.fields.covariates import Covariates
from renyinp.fields.grids import Grid
from renyinp.fields.model import FieldModel
from renyinp.fields.survey import Survey
from renyinp.observations.replicates import are_among

FAR = 1.0
"""In spreads of the places of training."""


@dataclass(frozen=True)
class Situation:
    model: FieldModel
    survey: Survey
    own_rows: np.ndarray
    """The model's rows that count as the field's own."""

    @classmethod
    def of(cls, model: FieldModel, survey: Survey) -> "Situation":
        """A model of a single field keeps its rows, unless it is given other fields, or new values at its stations."""
        own = model.own_rows
        if len(own) and len(survey.blocks) > 1:
            own = own[:0]
        if len(own):
            rows = survey.measured_rows()
            fresh = rows[~are_among(rows, own)]
            if survey.columns.space and 2 * are_among(fresh[:, :2], own[:, :2]).sum() > len(fresh):
                notify("these are new values at the model's own places, so they are taken as another field")
                own = own[:0]
            elif len(fresh):
                notify(f"the model's own {len(own):,} rows and {counted(len(fresh), 'new one')} are taken together")
        return cls(model, survey, own)

    def known(self, field: int) -> list[Any]:
        return [self.own_rows, *(self.survey.blocks[each] for each in self.survey.informing(field))]

    def stations(self) -> np.ndarray:
        """The inputs of the rows that have a value, in any field."""
        return np.vstack([self.own_rows, self.survey.measured_rows()])[:, : len(self.survey.columns.inputs)]

    def remoteness(self, x: np.ndarray) -> np.ndarray:
        """How far each place is from those of training, in spreads of those."""
        positions = self.survey.columns.positions
        return KDTree(positions(self.model.outline)).query(positions(x))[0] / self.model.description.scales.radius

    def region(self) -> np.ndarray:
        """The places of training and the stations near them or, if most stations are elsewhere, only those."""
        trained = self.model.outline[:, :2]
        stations = trained if self.survey.is_lazy or not self.survey.columns.space else self.stations()[:, :2]
        is_far = self.remoteness(stations) > FAR if self.survey.columns.space else np.zeros(len(stations), bool)
        return stations[is_far] if 2 * is_far.sum() > len(stations) else np.vstack([trained, stations[~is_far]])

    def without_blanks(self, grid: Grid, of_the_same_cells: bool = True) -> Grid:
        """Without the cells that never had a value in training or, on another grid, that lie nearest to one."""
        model, columns = self.model, self.survey.columns
        if not len(model.blanks):
            return grid
        asked = columns.positions(np.nan_to_num(grid.coordinates(columns)))
        to_blank = KDTree(columns.positions(model.blanks)).query(asked)[0]
        stations = model.processes[0].climate.stations.numpy() * model.description.scales.radius
        valid = stations + model.description.scales.centre if len(stations) else columns.positions(model.outline)
        limit = 1e-5 * model.description.scales.radius if of_the_same_cells else KDTree(valid).query(asked)[0]
        if (is_blank := grid.is_wanted & (to_blank < limit)).any():
            notify(f"{counted(int(is_blank.sum()), 'cell')} with no value in training stay blank; --like picks others")
        return grid._replace(is_wanted=grid.is_wanted & ~is_blank)

    def inputs_at(self, grid: Grid, covariates: Covariates) -> np.ndarray:
        """The coordinates and further inputs of the cells, with NaN for those that aren't wanted."""
        columns, parts = self.survey.columns, []
        for name in (*columns.space, *columns.x):
            if name not in grid.inputs and not covariates.has(name):
                given = f"; those given have {covariates.names}" if covariates.names else ""
                raise InputError(f"a map needs {name!r} at every cell; give a grid of that name as --covariates{given}")
            parts.append(
                grid.inputs[name] if name in grid.inputs else covariates.at(name, columns, grid.coordinates(columns))
            )
        x = np.where(grid.is_wanted[:, None], np.column_stack(parts), np.nan)
        if (lacks := np.isnan(x).any(1)).all():
            raise InputError("the grid has no valid cell")
        if lost := int((lacks & grid.is_wanted).sum()):
            notify(f"{counted(lost, 'cell')} with no {' or '.join(map(repr, columns.x))} stay blank")
        return x
