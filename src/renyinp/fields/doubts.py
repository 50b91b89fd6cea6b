"""Where the answers of a model of fields can't be trusted."""

import numpy as np

from renyinp.errors import InputError, notify
from renyinp.fields.situation import FAR, Situation
from renyinp.fields.survey import digest_of

_SAMPLE = 2000
_NEAR = 0.25
"""In spreads of the places of training."""
_BEYOND = 0.1
"""As a share of an input's range in training."""
_PEAKS, _MISFIT = 0.05, 3.0
_SMALLER, _LEAST_VALUES = 30, 3


def check_places(situation: Situation, asked: np.ndarray) -> None:
    """`asked` has the coordinates and further inputs. A lazy survey is not read."""
    model, survey, columns = situation.model, situation.survey, situation.survey.columns
    asked = _some(asked[np.isfinite(asked).all(1)])
    stations = asked[:0] if survey.is_lazy else _some(survey.measured_rows())[:, : asked.shape[1]]
    if not survey.is_lazy and not len(situation.own_rows):
        if not survey.has_values.any() and not len(model.processes[0].climate.stations):
            raise InputError(f"there is no valid value of {' or '.join(map(repr, columns.y))} to predict from")
        is_informed = np.array([survey.has_values[survey.informing(at)].any() for at in range(len(survey.blocks))])
        if len(empty := np.flatnonzero(~is_informed)):
            notify(f"no value is known in {listed(situation, empty)}, so that gets what was usual in training")
    for what, x in (
        ("stations" if columns.space else "known rows", stations),
        ("places to predict" if columns.space else "rows to predict", asked),
    ):
        if len(x):
            _check_region(situation, what, x)
            _check_covariates(situation, what, x)


def _check_region(situation: Situation, what: str, x: np.ndarray) -> None:
    if not situation.survey.columns.space:
        return
    (first, second), distance = map(repr, situation.survey.columns.space), situation.remoteness(x)
    mistakes = {
        f"{first} and {second} are swapped": x[:, 1::-1],
        f"the sign of {first} is changed": x[:, :2] * [-1, 1],
        f"the sign of {second} is changed": x[:, :2] * [1, -1],
    }
    for mistake, mended in mistakes.items() if np.median(distance) > FAR else ():
        if np.median(situation.remoteness(mended)) < _NEAR:
            raise InputError(f"the {what} lie far from those of training, but among them if {mistake}")
    # The corners of a map are often a little far from every station.
    if (is_far := distance > FAR).mean() > _PEAKS or distance.max() > 2 * FAR:
        example = ", ".join(f"{each:g}" for each in x[distance.argmax(), :2])
        notify(f"{_share(is_far)} of the {what} lie far outside the region of training, such as ({example})")


def _check_covariates(situation: Situation, what: str, x: np.ndarray) -> None:
    """A few peaks of a map always stand above the highest station, and get no note unless they are far above it."""
    columns = situation.survey.columns
    for at in range(columns.covariates.start, columns.covariates.stop):
        low, high = situation.model.outline[:, at].min(), situation.model.outline[:, at].max()
        beyond = np.maximum(low - x[:, at], x[:, at] - high) / (high - low or 1e-300)
        if (beyond > _BEYOND).mean() > _PEAKS * bool(columns.space) or beyond.max() > 1:
            span = f" of {low:g} to {high:g}, as far as {x[beyond.argmax(), at]:g}" * (
                columns.kinds[at].kind == "number"
            )
            found = f"{_share(beyond > _BEYOND)} of the {what} have {columns.inputs[at]!r}"
            notify(f"{found} outside its range in training{span}; check its units, since answers there are guesses")


def check_scales(situation: Situation, found: list[np.ndarray]) -> None:
    """The last row of each field's results says how many times more it varies than the model expects."""
    scales = np.array([np.fmax.reduce(each[-1], initial=0) for each in found])
    digests, survey = situation.model.description.digests, situation.survey
    wild = np.flatnonzero(scales > _MISFIT)
    # A single field that is the model's training can't be unlike it.
    if len(wild) and (len(digests) > 1 or digest_of(survey.blocks[wild[0]], survey.columns) not in digests):
        notify(
            f"the values of {listed(situation, wild)} are unlike those of training, so the intervals there are up to "
            f"{np.nanmax(scales):.0f} times wider; check for typos, fill values such as -999, and other units"
        )


def check_sizes(situation: Situation) -> None:
    """Values near 0 may be in another unit, and yet surprise a model of amounts too little to get a note."""
    survey, columns = situation.survey, situation.survey.columns
    for at, (name, process) in enumerate(zip(columns.y, situation.model.processes, strict=True)):
        fields = [block[:, len(columns.inputs) + at] for block in ([] if survey.is_lazy else survey.blocks)]
        # A dry day is all zeros in any unit.
        fields = [np.abs(values[np.isfinite(values) & (values != 0)]) for values in fields]
        sizes = np.array([values.max() if len(values) >= _LEAST_VALUES else np.inf for values in fields])
        usual = np.hypot(process.shift, process.scale)
        if len(small := np.flatnonzero(sizes < usual / _SMALLER)):
            found = f"{name!r} is at most {sizes[small].max():.3g} in {listed(situation, small)}"
            notify(f"{found}, where it was about {usual:.3g} in training; if that is another unit, convert it")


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
