"""A model of fields beside a survey: which rows it has for each field, where maps may lie, and what looks wrong."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from renyinp.applied.fields.expert.expert import FieldExpert
from renyinp.applied.fields.expert.warnings import FAR, remoteness
from renyinp.applied.inputs.grids.arrays import measured_cells
from renyinp.applied.inputs.grids.cells import Grid
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.survey import Survey
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.models.fields import FieldModel
from renyinp.errors import InputError, counted, notify

_SMALLER = 30
_LEAST_VALUES = 3


@dataclass(frozen=True)
class FieldContext:
    model: FieldModel
    survey: Survey
    covariates: Covariates

    @cached_property
    def expert(self) -> FieldExpert:
        """The model's expert. A lazy survey of several fields shows no rows yet, and is not the model's own field."""
        model = self.model if len(self.survey.times) == 1 else replace(self.model, own_rows=self.model.own_rows[:0])
        return model.expert_for(self.survey.observations)

    def known(self, field: int | None = None) -> Observations:
        """Any rows that the model stores, followed by the measured rows of one field or of all."""
        survey = self.survey
        if field is not None and survey.is_lazy:
            known = measured_cells(survey.columns, [np.asarray(survey.blocks[field])])[0]
        else:
            known = survey.observations.select(survey.measured if field is None else survey.measured_by_field[field])
        parts = [known] if self.expert.own is None else [self.expert.own, known]
        sides = np.vstack([each.sides_at(np.arange(len(each.x))) for each in parts])
        x = np.vstack([each.x for each in parts])
        y = np.vstack([each.y for each in parts])
        return Observations.of_numbers(known.schema, x, y, sides if sides.any() else None)

    def check(self) -> None:
        survey = self.survey
        if survey.is_lazy:
            return
        if self.expert.own is None:
            if not survey.has_values.any() and not len(self.model.processes[0].climate.stations):
                raise InputError(
                    f"there is no valid value of {' or '.join(map(repr, survey.columns.y))} to predict from"
                )
            is_informed = np.array([survey.has_values[survey.informing(at)].any() for at in range(len(survey.times))])
            if len(empty := np.flatnonzero(~is_informed)):
                notify(f"no value is known in {survey.listed(empty)}, so that gets what was usual in training")
        for at in range(len(survey.columns.y)):
            self._note_small_values(at)

    def region(self) -> np.ndarray:
        """The places of training and the stations near them or, if most stations are elsewhere, only those."""
        trained = self.model.outline[:, :2]
        if not self.survey.columns.space:
            return trained
        stations = self.known().x[:, :2]
        is_far = remoteness(self.model.encoder, self.model.outline, stations) > FAR
        return stations[is_far] if 2 * is_far.sum() > len(stations) else np.vstack([trained, stations[~is_far]])

    def without_blanks(self, grid: Grid, of_the_same_cells: bool = True) -> Grid:
        """The grid without the cells that never had a value in training or, on another grid, lie nearest to one."""
        model = self.model
        if not len(model.blanks):
            return grid
        columns = self.survey.columns
        scales = model.description.scales
        asked = columns.positions(np.nan_to_num(grid.coordinates(columns)))
        to_blank = KDTree(columns.positions(model.blanks)).query(asked)[0]
        stations = model.processes[0].climate.stations.numpy() * scales.radius
        valid = stations + scales.centre if len(stations) else columns.positions(model.outline)
        limit = 1e-5 * scales.radius if of_the_same_cells else KDTree(valid).query(asked)[0]
        if (is_blank := grid.is_wanted & (to_blank < limit)).any():
            notify(f"{counted(int(is_blank.sum()), 'cell')} with no value in training stay blank; --like picks others")
        return grid._replace(is_wanted=grid.is_wanted & ~is_blank)

    def inputs_at(self, grid: Grid) -> np.ndarray:
        """The coordinates and further inputs of the cells, with NaN for those that aren't wanted."""
        columns = self.survey.columns
        x = np.column_stack([self._input_at(grid, name) for name in (*columns.space, *columns.x)])
        x = np.where(grid.is_wanted[:, None], x, np.nan)
        if (lacks := np.isnan(x).any(1)).all():
            raise InputError("the grid has no valid cell")
        if lost := int((lacks & grid.is_wanted).sum()):
            notify(f"{counted(lost, 'cell')} with no {' or '.join(map(repr, columns.x))} stay blank")
        return x

    def at_its_time(self, field: int, places: np.ndarray) -> np.ndarray:
        """The places with the field's time as a last input, if the model has one."""
        return np.hstack([places, np.full((len(places), len(self.survey.columns.time)), self.survey.times[field])])

    def title(self, field: int) -> str:
        name = self.survey.names[field].removesuffix(" 00:00:00")
        labels = self.survey.axes.frame.columns
        return f"{labels[0]} {name}" if len(labels) == 1 else name

    def _input_at(self, grid: Grid, name: str) -> np.ndarray:
        if name in grid.inputs:
            return grid.inputs[name]
        if not self.covariates.has(name):
            given = f"; those given have {self.covariates.names}" if self.covariates.names else ""
            raise InputError(f"a map needs {name!r} at every cell; give a grid of that name as --covariates{given}")
        return self.covariates.at(name, self.survey.columns, grid.coordinates(self.survey.columns))

    def _note_small_values(self, output: int) -> None:
        """Note values so near 0 that they may be in another unit. Those surprise a model of amounts too little."""
        survey = self.survey
        fields = (survey.observations.y[rows, output] for rows in survey.measured_by_field)
        # A dry day is all zeros in any unit.
        fields = (np.abs(values[np.isfinite(values) & (values != 0)]) for values in fields)
        sizes = np.array([values.max() if len(values) >= _LEAST_VALUES else np.inf for values in fields])
        usual = self.model.extents[output].size
        if len(small := np.flatnonzero(sizes < usual / _SMALLER)):
            found = f"{survey.columns.y[output]!r} is at most {sizes[small].max():.3g} in {survey.listed(small)}"
            notify(f"{found}, where it was about {usual:.3g} in training; if that is another unit, convert it")
