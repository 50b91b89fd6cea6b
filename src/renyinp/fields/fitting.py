"""From a survey to a model of fields."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from renyinp.data.schema import TableSchema
from renyinp.data.units import Bounds
from renyinp.errors import InputError, check_range, counted, notify
from renyinp.fields.correction import FOLDS
from renyinp.fields.kriging import drift_directions
from renyinp.fields.learning import STEPS, Learner
from renyinp.fields.model import Description, FieldModel
from renyinp.fields.places import Columns, Scales
from renyinp.fields.scores import Scorer, summary_by_places
from renyinp.fields.survey import Survey, Values, check_values, digest_of
from renyinp.fitting.bounds import checked_bounds
from renyinp.observations.observations import Observations
from renyinp.spreadsheets.spelling import Habits

LEAST_PLACES = 8
MAX_STEPS = 100_000
_OUTLINE = 4000


def describe(
    survey: Survey, habits: Habits, bounds: Mapping[str, Bounds] | Bounds | None, steps: int | None, seed: int
) -> Description:
    """All that decides a fit. This makes every check, and is quick."""
    check_range("steps", steps := STEPS if steps is None else steps, 1, MAX_STEPS)
    columns, rows = survey.columns, survey.rows()
    x, y = np.hsplit(rows, [len(columns.inputs)])
    is_complete = ~np.isnan(x).any(1)
    check_values(np.isfinite(y).sum())
    constant = []
    for name, values in zip(columns.y, y.T, strict=True):
        known = is_complete & ~np.isnan(values)
        _check_enough(name, x[known], columns)
        if np.ptp(values[known]) == 0:
            notify(f"{name!r} never changes, so there is nothing to learn of it")
            constant.append(name)
    x = x[is_complete & np.isfinite(y).any(1)]
    is_a_design = not columns.space and len(columns.x) > 1 and not any(kind.kind == "date" for kind in columns.kinds)
    if len(survey.blocks) == 1 and not is_a_design and 2 * len(pd.DataFrame(x).drop_duplicates()) <= len(x):
        notify("most rows repeat the inputs of others; if they are several series or days, give --task")
    if columns.space and 1 < survey.has_values.sum() < FOLDS + 1:
        notify(f"with under {FOLDS + 1} fields, the model can't learn each place's usual value")
    schema = TableSchema(task=(), x=columns.inputs, y=columns.y)
    as_one = Observations(schema, [""], np.zeros(len(y), int), rows[:, :0], y, np.zeros(1), pd.RangeIndex(len(y)))
    return Description(
        columns=columns,
        scales=Scales.of(columns, np.unique(x, axis=0)),
        bounds=tuple(checked_bounds(as_one, bounds) or [(None, None)] * len(columns.y)),
        units=survey.units,
        habits=habits,
        constant_outputs=tuple(constant),
        digests=tuple(digests_of(survey)),
        seed=seed,
        steps=steps,
    )


def _check_enough(name: str, x: np.ndarray, columns: Columns) -> None:
    """The replicates of an experiment count, but a field needs different places."""
    count, noun = (len(np.unique(x[:, :2], axis=0)), "different place") if columns.space else (len(x), "row")
    if count < LEAST_PLACES:
        found = f"has values in {counted(count, noun)}" if count else "has no valid value"
        raise InputError(f"{name!r} {found} with all the inputs, and a fit needs {LEAST_PLACES}")


def digests_of(survey: Survey) -> list[str]:
    return [digest_of(survey.blocks[at], survey.columns) for at in np.flatnonzero(survey.has_values)]


def fit_fields(
    survey: Survey,
    description: Description,
    blanks: np.ndarray | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    scored: bool = True,
) -> FieldModel:
    columns, scales, processes, tried = survey.columns, description.scales, [], []
    directions = drift_directions(columns, scales.centre)
    for at, name in enumerate(columns.y):

        def on_step(share: float, at: int = at) -> None:
            if on_progress:
                on_progress(round(100 * (at + share)), 100 * len(columns.y))

        on_step(0)
        scorer = Scorer(name, description.bounds[at], directions) if scored else None
        known = Values.of(survey.blocks, at, columns, scales)
        process, scores = Learner(survey, known, description.steps, description.seed).learn(scorer, on_step)
        processes.append(process)
        tried.append(scores)
    if scored and any(each.empty for each in tried):
        raise InputError("the fields have too few values each to learn from; most need three or more")
    rows = survey.measured_rows()
    return FieldModel(
        description,
        processes,
        summary_by_places(pd.concat(tried), columns.y) if scored else pd.DataFrame(),
        _outline(rows[:, : columns.covariates.stop]),
        np.empty((0, len(columns.space))) if blanks is None else blanks,
        rows[np.lexsort(rows.T[::-1])] if len(description.digests) == 1 else rows[:0],
    )


def _outline(x: np.ndarray) -> np.ndarray:
    x = np.unique(x, axis=0)
    some = np.random.default_rng(0).permutation(len(x))[:_OUTLINE]
    return x[np.unique([*some, *x.argmin(0), *x.argmax(0)])]
