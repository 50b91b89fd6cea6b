"""Where the answers of a model of fields can't be trusted."""

import numpy as np
from scipy.spatial import KDTree

from renyinp.errors import InputError, notify
from renyinp.fields.inputs import Situation

_SAMPLE = 2000
_FAR, _NEAR = 1.0, 0.25
"""In spreads of the places of training."""
_BEYOND = 0.1
"""As a share of an input's range in training."""
_MISFIT = 3.0


def check_places(situation: Situation, asked: np.ndarray) -> None:
    """`asked` has the coordinates and further inputs. A lazy survey is not read."""
    model, survey, columns = situation.model, situation.survey, situation.survey.columns
    asked = _some(asked[np.isfinite(asked).all(1)])
    stations = asked[:0] if survey.is_lazy else _some(situation.stations())[:, : asked.shape[1]]
    if not survey.is_lazy and not len(situation.own_rows):
        if not survey.has_values.any() and not len(model.processes[0].climate.stations):
            raise InputError(f"there is no valid value of {' or '.join(map(repr, columns.y))} to predict from")
        if len(
            empty := np.flatnonzero(
                [not survey.has_values[survey.informing(at)].any() for at in range(len(survey.blocks))]
            )
        ):
            notify(f"no value is known in {listed(situation, empty)}, so that gets what was usual in training")
    if columns.space:
        tree, radius = KDTree(columns.positions(model.outline)), model.description.scales.radius
        for what, x in (("stations", stations), ("places to predict", asked)):
            distance, swapped = (tree.query(columns.positions(each))[0] / radius for each in (x, x[:, 1::-1]))
            if len(x) and np.median(distance) > _FAR and np.median(swapped) < _NEAR:
                names = " and ".join(map(repr, columns.space))
                raise InputError(f"the {what} lie far from those of training, but among them if {names} are swapped")
            if (is_far := distance > _FAR).any():
                example = ", ".join(f"{each:g}" for each in x[distance.argmax(), :2])
                notify(f"{_share(is_far)} of the {what} lie far outside the region of training, such as ({example})")
    for at in range(columns.covariates.start, columns.covariates.stop):
        low, high, values = (
            model.outline[:, at].min(),
            model.outline[:, at].max(),
            np.append(stations[:, at], asked[:, at]),
        )
        margin = _BEYOND * (high - low)
        if (is_beyond := (values < low - margin) | (values > high + margin)).any():
            span = f", {low:g} to {high:g}" if columns.kinds[at].kind == "number" else ""
            notify(f"in {_share(is_beyond)} of the rows, {columns.inputs[at]!r} is outside its range in training{span}")


def check_scales(situation: Situation, found: list[np.ndarray]) -> None:
    """The last row of each field's results says how many times more it varies than the model expects."""
    scales = np.array([np.fmax.reduce(each[-1], initial=0) for each in found])
    if len(wild := np.flatnonzero(scales > _MISFIT)):
        notify(
            f"the values of {listed(situation, wild)} are unlike those of training, so the intervals there are up to "
            f"{np.nanmax(scales):.0f} times wider; check for typos, fill values such as -999, and other units"
        )


def listed(situation: Situation, fields: np.ndarray) -> str:
    names = situation.survey.names
    if names == [""]:
        return "the field"
    return (
        "field "
        + ", ".join(repr(names[at][:40]) for at in fields[:5])
        + f" and {len(fields) - 5:,} more" * (len(fields) > 5)
    )


def _some(rows: np.ndarray) -> np.ndarray:
    return rows if len(rows) <= _SAMPLE else rows[np.random.default_rng(0).choice(len(rows), _SAMPLE, replace=False)]


def _share(flags: np.ndarray) -> str:
    return f"{flags.mean():.0%}" if flags.mean() >= 0.01 else "under 1%"
