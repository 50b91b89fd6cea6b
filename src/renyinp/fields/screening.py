"""Fields without their codes and typos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from renyinp.errors import counted, notify
from renyinp.fields.places import Columns
from renyinp.fields.survey import Survey
from renyinp.typos import KEEPING, Circumstances, codes_in, typos_in

Ranges = Sequence[tuple[float, float]]
_NAMED = 5


def screened(survey: Survey, trained: Ranges = ()) -> Survey:
    """`trained` has the range of each output in a model's training. A lazy survey is screened as it is computed."""
    if survey.is_lazy:
        return survey
    blocks = without_typos(survey.blocks, survey.columns, trained, survey.names)
    if blocks is survey.blocks:
        return survey
    has_values = np.array([np.isfinite(block[:, len(survey.columns.inputs) :]).any() for block in blocks])
    return replace(survey, blocks=blocks, has_values=has_values)


def without_typos(
    blocks: list[np.ndarray], columns: Columns, trained: Ranges, names: Sequence[str] = ()
) -> list[np.ndarray]:
    """With a note that names whatever is left out. `names` are those of the fields."""
    rows, sizes = np.concatenate(blocks), [len(block) for block in blocks]
    fields = np.repeat(np.arange(len(blocks)), sizes)
    missing = np.isnan(rows).sum()

    def leave_out(wrong: np.ndarray, column: int) -> None:
        if len(wrong):
            named = [
                _described(rows[at], column, columns, names[int(fields[at])] if names else "") for at in wrong[:_NAMED]
            ]
            some = f"{counted(len(wrong), 'value')} of {(*columns.inputs, *columns.y)[column]!r} far from all others"
            notify(f"left out {some}, such as {', '.join(named)}; {KEEPING}")
            rows[wrong, column] = np.nan

    for column in range(columns.covariates.start, columns.covariates.stop):
        if columns.kinds[column].kind == "number":
            leave_out(np.flatnonzero(codes_in(rows[:, column])), column)
    for output, column in enumerate(range(len(columns.inputs), rows.shape[1])):
        usable = np.flatnonzero(np.isfinite(rows[:, column]) & np.isfinite(rows[:, : len(columns.inputs)]).all(1))
        if len(usable):
            circumstances = _circumstances(rows[usable], fields[usable], columns)
            is_typo = typos_in(rows[usable, column], circumstances, False, trained[output] if trained else ())
            leave_out(usable[is_typo], column)
    return np.split(rows, np.cumsum(sizes)[:-1]) if np.isnan(rows).sum() > missing else blocks


def _circumstances(rows: np.ndarray, fields: np.ndarray, columns: Columns) -> Circumstances:
    """The neighbours of an experiment's run are those with the nearest inputs."""
    if not columns.space:
        inputs = columns.encoded(rows)
        return Circumstances(fields, inputs / inputs.std(0).clip(1e-300))
    further = (lambda at: columns.encoded(rows[at])) if columns.x else None
    return Circumstances(fields, columns.positions(rows), further, may_stop=False)


def _described(row: np.ndarray, column: int, columns: Columns, field: str) -> str:
    place = f" at ({row[0]:g}, {row[1]:g})" if columns.space else ""
    return f"{row[column]:g}{place}" + (f" in field {field[:40]!r}" if field else "")
