"""Reading a sheet of runs for a model, with the space in which each of its campaigns may go on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from renyinp.applied.experiments.factors import stated
from renyinp.applied.experiments.factors.checks import check_made_runs, check_new_levels
from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.factors.learning import Spellings, space_of, spellings_in
from renyinp.applied.experiments.factors.runs import (
    Runs,
    check_inputs,
    merged,
    read_runs,
    spellings_of,
    with_new_levels,
)
from renyinp.applied.experiments.factors.space import Space
from renyinp.applied.inputs.grids.netcdf import is_gridded
from renyinp.applied.inputs.observations.columns import kind_of
from renyinp.applied.inputs.observations.declarations import Declared, settled, with_outputs
from renyinp.applied.inputs.observations.frames import Table, UserFrame, open_frame
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.replicates import are_among
from renyinp.applied.inputs.observations.screening import CodesAlone
from renyinp.applied.inputs.observations.tables import named_columns
from renyinp.applied.inputs.spreadsheets.cells import column_key, first_cell
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.base import Model
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.models.tables import names_agree
from renyinp.applied.with_data.model_with_data import Given
from renyinp.errors import InputError, notify, some_of
from renyinp.training.data.schema import Column, TableSchema

MAX_CANDIDATES = 100_000


@dataclass(frozen=True)
class RunSheet:
    model: Model | None
    """The fitted model, or None for "pretrained", which learns from the runs alone."""
    source: UserFrame
    runs: Runs
    candidates: Runs | None
    space: Space
    learned: Space
    """The space that the model or the runs show, before any stated factors."""
    spellings: Spellings
    is_stated: bool
    wholes: list[int]
    """What 100% is for each output."""

    @property
    def schema(self) -> TableSchema:
        return self.runs.observations.schema


def is_about_campaigns(model: Model, given: Given, asks_for_them: bool) -> bool:
    """Whether `suggest` is about campaigns. `asks_for_them` says that an option was given which only they have."""
    columns = given.columns
    if columns.space or columns.time or is_gridded(given.data):
        return False
    if isinstance(model, FieldModel):
        kinds = [kind.kind for kind in model.array_schema.inputs]
        return not model.description.columns.space and (asks_for_them or set(kinds) <= {"number", "category"})
    assert isinstance(model, TrainedModel)
    if asks_for_them or model.columns is not None:
        return asks_for_them or model.details.space is not None
    if model.forecaster is None or columns.task or not columns.x:
        return False
    source = _opened(given.data, [*columns.x, *columns.y], given.spelling)
    kinds = [kind_of(source.column(name), given.spelling).kind for name in columns.x]
    is_one_series = kinds == ["number"] and len(source.frame) > 0
    return set(kinds) <= {"number", "category"} and not is_one_series


def read_sheet(model: Model, given: Given, factors: stated.Stated | None, candidates: Table | None) -> RunSheet:
    entries = stated.opened(factors)
    own = Space(factors=tuple(stated.factors_in(entries)))
    is_fitted = not isinstance(model, TrainedModel) or model.columns is not None
    named = _fitted_schema(model, given) if is_fitted else _named_schema(model, given, own)
    spelling = replace(given.spelling, remembered=model.habits)
    source = _opened(given.data, named.column_names, spelling)
    listed = None if candidates is None else _opened_candidates(candidates, named, spelling)
    typed = named if is_fitted else _with_kinds(named, [source, *filter(None, [listed])], own, given)
    check_inputs(typed)

    stored = model.details.space if isinstance(model, TrainedModel) else None
    categories = [name for name, kind in zip(typed.x, typed.inputs, strict=True) if kind.kind == "category"]
    sheets = [spellings_in(each, categories) for each in (listed, source) if each]
    spellings = merged([spellings_of(stored or Space()), *sheets, spellings_of(own)])
    if is_fitted:
        check_new_levels(typed, spellings)
    schema = with_new_levels(typed, spellings)
    runs = _as_the_model_reads(read_runs(source, schema, spelling), model, given, is_fitted)
    like_the_runs = replace(spelling, remembered=runs.habits.over(model.habits))
    offered = None if listed is None else _read_candidates(listed, schema, like_the_runs)

    by_name = {name: spellings.get(column_key(name), {}) for name in categories}
    learned = stored or space_of(_all_rows(runs, offered), by_name)
    space = stated.overruled(learned, entries, schema.x)
    if not space.factors:
        raise InputError("no input has been varied yet, so state what may be with --factors, or give --candidates")
    if listed and offered:
        _check_candidates(listed, offered, space)
    wholes = [like_the_runs.remembered.whole_of(name) for name in schema.y]
    sheet = RunSheet(
        model if is_fitted else None, source, runs, offered, space, learned, spellings, bool(entries), wholes
    )
    return _completed(sheet, is_fitted)


def _opened(table: Table | None, names: list[str], spelling: Spelling) -> UserFrame:
    """The opened table, or an empty one if none was given."""
    frame = pd.DataFrame(columns=names, dtype=object)
    return open_frame(frame if table is None else table, names, spelling.encoding)


def _opened_candidates(table: Table, schema: TableSchema, spelling: Spelling) -> UserFrame:
    source = open_frame(table, list(schema.x), spelling.encoding)
    if not any(map(source.has, schema.x)) or not 0 < len(source.frame) <= MAX_CANDIDATES:
        raise InputError(f"the candidates need 1 to {MAX_CANDIDATES:,} rows, and the columns {', '.join(schema.x)}")
    return source


def _read_candidates(source: UserFrame, schema: TableSchema, spelling: Spelling) -> Runs:
    """The candidates as runs, without any results that they have."""
    results = [source.column(name).name for name in schema.y if source.has(name) and not source.in_index(name)]
    try:
        return read_runs(replace(source, frame=source.frame.drop(columns=results)), schema, spelling)
    except InputError as error:
        raise InputError(f"in the candidates, {error}") from None


def _check_candidates(source: UserFrame, candidates: Runs, space: Space) -> None:
    """Refuse blanks in the candidates, but for levels' properties and any whole column that is no factor."""
    listed = candidates.observations
    for name, is_blank in zip(listed.schema.x, np.isnan(listed.x).T, strict=True):
        is_a_property = column_key(name) in map(column_key, space.properties)
        if space.factor(name) and not source.has(name):
            raise InputError(f"the candidates lack the factor {name!r}, and have {some_of([*map(str, source.frame)])}")
        if is_blank.any() and (space.factor(name) or not (is_a_property or is_blank.all())):
            where = first_cell(source.column(name), is_blank)
            raise InputError(
                f"in the candidates, {where}, but every row needs a setting; fill in blank or merged cells"
            )


def _fitted_schema(model: Model, given: Given) -> TableSchema:
    schema = model.array_schema
    columns = given.columns
    if not names_agree(schema, columns.task, columns.x, columns.y):
        raise InputError(f"this model was fitted to the columns {', '.join(schema.column_names)}; name no others")
    if schema.align == "start" or (isinstance(model, TrainedModel) and model.network.portable):
        raise InputError("this model is for series in time; for campaigns, fit one without --horizon and --align")
    return schema


def _named_schema(model: Model, given: Given, own: Space) -> TableSchema:
    columns = given.columns
    if columns.task or not (isinstance(model, TrainedModel) and model.forecaster):
        raise InputError("for one campaign, use pretrained with no --task; for several, make a model with fit")
    if not columns.y or not (columns.x or own.factors):
        raise InputError("name the results with --y, and the factors with --x or --factors")
    return named_columns(None, columns.x or [factor.name for factor in own.factors], columns.y)


def _with_kinds(named: TableSchema, sources: list[UserFrame], own: Space, given: Given) -> TableSchema:
    """The schema with each column's kind: a stated factor's, or else what its cells show."""

    def kind(name: str) -> Column:
        if factor := own.factor(name):
            return Column(kind="category" if factor.levels else "number")
        having = [each for each in sources if each.has(name) and each.column(name).notna().any()]
        return kind_of((having or sources)[0].column(name), given.spelling)

    schema = named.replace(kinds=[kind(name) for name in named.x])
    return with_outputs(sources[0], schema, Declared(given.kinds or {}), [""] * len(named.y))


def _as_the_model_reads(in_the_sheet: Runs, model: Model, given: Given, is_fitted: bool) -> Runs:
    """The runs after any that the model keeps, with their outputs' kinds settled, and screened for codes like -999."""
    runs = _after_its_own(model, in_the_sheet) if isinstance(model, FieldModel) else in_the_sheet
    typed = runs.observations if is_fitted else settled(runs.observations, Declared(given.kinds or {}))
    return replace(runs, observations=CodesAlone(given.keep_outliers).screened(typed))


def _after_its_own(model: FieldModel, runs: Runs) -> Runs:
    """The runs that a model of one experiment keeps, followed by the given ones."""
    given = runs.observations
    is_kept = ~are_among(model.own_rows, np.hstack([given.x, given.y]))
    x, y = np.hsplit(model.own_rows[is_kept], [given.x.shape[1]])
    sides = np.vstack([model.own_sides[is_kept], given.sides_at(np.arange(len(given.x)))])
    both = Observations.of_numbers(given.schema, np.vstack([x, given.x]), np.vstack([y, given.y]))
    labels = pd.Index(["kept by the model"] * len(x) + given.labels.tolist(), name=given.labels.name)
    has_failed, is_running = (np.pad(each, (len(x), 0)) for each in (runs.has_failed, runs.is_said_to_run))
    both = replace(both, sides=sides if sides.any() else None, labels=labels)
    return Runs(both, has_failed, is_running, runs.habits)


def _all_rows(runs: Runs, candidates: Runs | None) -> Observations:
    if candidates is None:
        return runs.observations
    x = np.vstack([runs.observations.x, candidates.observations.x])
    return Observations.of_numbers(runs.observations.schema, x, x[:, :0])


def _completed(sheet: RunSheet, is_fitted: bool) -> RunSheet:
    """The checked sheet, with levels' properties filled in. A row with no setting or result only names a campaign."""
    observations = sheet.runs.observations
    schema = observations.schema
    if len(sheet.source.frame):
        for name in (*(factor.name for factor in sheet.space.factors), *schema.y):
            sheet.source.column(name)
    domain = Domain(sheet.space, schema, np.full(len(schema.x), np.nan))
    lacks = np.isnan(observations.x[:, [scale.column for scale in domain.scales]])
    is_a_run = sheet.runs.has_a_result | ~lacks.all(1)
    for scale, is_blank in zip(domain.scales, lacks.T, strict=True):
        if (wrong := is_blank & is_a_run).any():
            cells = pd.Series("", observations.labels, name=scale.factor.name)
            raise InputError(f"{first_cell(cells, wrong)}, but a run needs a setting of every factor")
    if sheet.is_stated:
        check_made_runs(observations, domain, sheet.spellings)
    varied = {column_key(name) for name in (*(factor.name for factor in sheet.space.factors), *sheet.space.properties)}
    if not is_fitted and (held := [repr(name) for name in schema.x if column_key(name) not in varied]):
        notify(f"{' and '.join(held)} has had one setting so far, and keeps it; to vary it, give --factors")
    x = Domain(sheet.learned, schema, domain.held).described(domain.described(observations.x))
    return replace(sheet, runs=sheet.runs.with_inputs(x))
