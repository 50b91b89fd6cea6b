"""Planning, fitting and scoring a model of fields."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from renyinp.applied.fields.expert.kriging import field_baselines
from renyinp.applied.fields.expert.places import PlaceScales
from renyinp.applied.fields.expert.reading import Encoder
from renyinp.applied.fields.fit.kernels import Effort, Learned, Learner, is_small
from renyinp.applied.fields.fit.units import extent_of, units_for
from renyinp.applied.fields.jobs.field_splits import FOLDS, FieldSplit, FieldSplitter, scored_splits_of
from renyinp.applied.fitting.bounds import checked_bounds
from renyinp.applied.fitting.checkpoints import Checkpoints
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.survey import Survey, check_values
from renyinp.applied.inputs.observations.steps import YEAR
from renyinp.applied.inputs.spreadsheets.spelling import Habits
from renyinp.applied.jobs.baselines import MODEL
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.scores import summary, try_methods
from renyinp.applied.models.base import Model
from renyinp.applied.models.fields import Description, FieldModel
from renyinp.errors import InputError, check_range, counted, notify
from renyinp.training.data.units import Bounds
from renyinp.training.loop import OnProgress, counting

STEPS = 400
LEAST_PLACES = 8
MAX_STEPS = 100_000
_OUTLINE = 4000
_SPLITS = 150
_VALUES_A_SPLIT = 20
_WILD = 10


@dataclass(frozen=True)
class FieldPlan:
    survey: Survey
    description: Description
    blanks: np.ndarray | None = None
    seeks_the_best: bool = False

    def made(self, stored: Model) -> bool:
        """Whether this plan made a stored model. The scales are ignored, since their last digits vary with the CPU."""
        own = self.description
        return isinstance(stored, FieldModel) and stored.description.replace(scales=own.scales) == own


def plan_fields(
    survey: Survey, habits: Habits, bounds: Mapping[str, Bounds] | Bounds | None, steps: int | None, seed: int
) -> FieldPlan:
    """The plan of a fit. Every check is made here, before any slow work."""
    check_range("steps", steps := STEPS if steps is None else steps, 1, MAX_STEPS)
    columns = survey.columns
    x = survey.observations.x[survey.measured]
    y = survey.observations.y[survey.measured]
    check_values(np.isfinite(y).sum())
    constant = []
    for name, values in zip(columns.y, y.T, strict=True):
        _check_enough(name, x[~np.isnan(values)], columns)
        if np.nanmin(values) == np.nanmax(values):
            notify(f"{name!r} never changes, so there is nothing to learn of it")
            constant.append(name)
    is_a_design = not columns.space and len(columns.x) > 1 and not any(kind.kind == "date" for kind in columns.kinds)
    distinct = np.unique(x, axis=0)
    if len(survey.times) == 1 and not is_a_design and 2 * len(distinct) <= len(x):
        notify("most rows repeat the inputs of others; if they are several series or days, give --task")
    if columns.space and 1 < survey.has_values.sum() < FOLDS + 1:
        notify(f"with under {FOLDS + 1} fields, the model can't learn each place's usual value")
    description = Description(
        columns=columns,
        scales=PlaceScales.of(columns, distinct),
        bounds=tuple(checked_bounds(survey.observations, bounds) or [(None, None)] * len(columns.y)),
        units=survey.units,
        habits=habits,
        constant_outputs=tuple(constant),
        digests=tuple(survey.digests()),
        seed=seed,
        steps=steps,
    )
    return FieldPlan(survey, description)


def _check_enough(name: str, x: np.ndarray, columns: Columns) -> None:
    """Refuse an output with too few values. An experiment's replicates count, but a field needs different places."""
    count, noun = (len(np.unique(x[:, :2], axis=0)), "different place") if columns.space else (len(x), "row")
    if count < LEAST_PLACES:
        found = f"has values in {counted(count, noun)}" if count else "has no valid value"
        raise InputError(f"{name!r} {found} with all the inputs, and a fit needs {LEAST_PLACES}")


def fit_fields(
    plan: FieldPlan, device: str, on_progress: OnProgress | None, checkpoints: Checkpoints, scored: bool = True
) -> FieldModel:
    survey = plan.survey
    description = plan.description
    observations = survey.observations
    x = observations.x[survey.measured]
    y = observations.y[survey.measured]
    extents = tuple(map(extent_of, y.T))
    units = units_for(survey, description.scales, description.bounds, extents)
    encoder = Encoder(survey.columns, description.scales, units)
    splitter = FieldSplitter(survey, encoder.places(x), description.seed)
    affordable = min(FOLDS * math.ceil(min(_SPLITS, description.steps) / FOLDS), max(FOLDS, len(x) // _VALUES_A_SPLIT))
    splits = list(splitter.splits(FOLDS if is_small(splitter) else affordable))

    values = encoder.intervals(observations, survey.measured)
    latents = values.low.shape[1]
    counter = counting("Fitting a Gaussian process", on_progress)

    def tell(latent: int, done: int, steps: int) -> None:
        if counter:
            counter(latent * steps + done, latents * steps)

    is_dated = bool(survey.columns.time) and survey.columns.kinds[-1].kind == "date"
    year = YEAR / description.scales.step if is_dated else None
    learned = []
    for at in range(latents):
        name = f"{description.model_dump_json(exclude={'scales'})} {at}"
        effort = Effort(description.steps, device, checkpoints, name, partial(tell, at), plan.seeks_the_best)
        is_of_levels = at >= len(extents) or bool(observations.schema.outputs[at].levels)
        learned.append(
            Learner(splitter, values.select((slice(None), at)), effort, year).learn(splits, not is_of_levels)
        )
        if is_small(splitter) and not is_of_levels:
            _note_a_wild_value(learned[-1], y[:, at])

    kept = np.arange(len(x) if len(description.digests) == 1 else 0)
    model = FieldModel(
        description,
        units,
        extents,
        [each.process for each in learned],
        pd.DataFrame(),
        _outline(x[:, survey.columns.place]),
        np.empty((0, len(survey.columns.space))) if plan.blanks is None else plan.blanks,
        np.hstack([x[kept], y[kept]]),
        observations.sides_at(survey.measured[kept]),
    )
    return replace(model, held_out=_held_out(model, splitter, splits, learned)) if scored else model


def _held_out(
    model: FieldModel, splitter: FieldSplitter, splits: Sequence[FieldSplit], learned: Sequence[Learned]
) -> pd.DataFrame:
    survey = splitter.survey
    tried = []
    for fold in range(FOLDS):
        if own := [split for split in splits if split.fold == fold and split.is_dense]:
            processes = [each.by_fold[fold] for each in learned]
            alone = replace(model, processes=processes, own_rows=model.own_rows[:0])
            expert = replace(alone.expert_for(survey.observations), digests=frozenset())
            hidden = splitter.places.position[np.concatenate([split.hidden for split in own])]
            scored_splits = scored_splits_of(
                survey, [split.in_all_rows(survey) for split in own], ~processes[0].climate.is_station(hidden).numpy()
            )
            methods = {MODEL: Panel((expert,), model.bounds)} | field_baselines(expert)
            tried.append(try_methods(methods, survey.observations, scored_splits, model.description.seed))
    if not tried or set(pd.concat(tried).output) < set(survey.columns.y):
        raise InputError("the fields have too few values each to learn from; most need three or more")
    return summary(pd.concat(tried), survey.observations.schema)


def _note_a_wild_value(learned: Learned, values: np.ndarray) -> None:
    sizes = learned.surprises.abs()
    if len(sizes) and sizes.max() > _WILD * max(1, float(sizes.quantile(0.9, interpolation="lower")) / 1.645):
        value = values[learned.rows[sizes.argmax()]]
        notify(f"the value {value:g} is far from what the others predict; if it is a typo, it spoils every answer")


def _outline(x: np.ndarray) -> np.ndarray:
    x = np.unique(x, axis=0)
    some = np.random.default_rng(0).permutation(len(x))[:_OUTLINE]
    return x[np.unique([*some, *x.argmin(0), *x.argmax(0)])]
