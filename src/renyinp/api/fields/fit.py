"""`fit` to fields, or to a single experiment."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from renyinp.data.units import Bounds
from renyinp.errors import InputError, notify
from renyinp.fields.fitting import describe, fit_fields
from renyinp.fields.inputs import Opened, habits_of, never_valid
from renyinp.fields.model import FieldModel, read_field_model
from renyinp.fields.screening import screened
from renyinp.fitting.saving import taken
from renyinp.observations.declarations import by_output
from renyinp.training.loop import OnProgress, counting

JOB = "a fit with --space, or with no --task"


def fit_to_fields(
    opened: Opened,
    path: Path | None,
    *,
    kinds: Mapping[str, object],
    bounds: Mapping[str, Bounds] | Bounds | None,
    steps: int | None,
    keep_outliers: bool,
    seed: int,
    overwrite: bool,
    on_progress: OnProgress | None,
) -> FieldModel:
    """This is so quick that a stopped one simply starts again."""
    survey = opened.survey if keep_outliers else screened(opened.survey)
    columns = survey.columns
    outputs = survey.rows()[:, len(columns.inputs) :].T
    for name, kind, values in zip(columns.y, by_output(kinds, columns.y), outputs, strict=True):
        is_binary = kind is None and set(np.unique(values[np.isfinite(values)])) == {0, 1}
        if is_binary or str(kind).lower() not in ("none", "real"):
            raise InputError(f"{JOB} takes only real numbers; --kind {name}=real takes {name!r} as such")
    if not columns.space and columns.kinds[0].kind == "date":
        notify("with no --task, this is one function, and its cycles are not learned; to forecast it, give --horizon")
    description = describe(survey, habits_of(opened), bounds, steps, seed)
    if path is not None and path.exists() and not overwrite:
        with suppress(InputError):
            stored = read_field_model(path)
            # The scales follow from the numbers, but their last digits vary with the CPU.
            if stored.description.replace(scales=description.scales) == description:
                return stored
        raise taken(path)
    model = fit_fields(survey, description, never_valid(opened), counting("fit", on_progress))
    if path is not None:
        model.save(path)
    return model
