"""A researcher's own functions, from tensors, arrays or ragged lists."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch

from renyinp.errors import InputError, counted, notify
from renyinp.method.models.wrappers import Moments
from renyinp.method.streams import DataSplit
from renyinp.training.data.bank import BankSource, RaggedBank
from renyinp.training.data.own import Contents, OwnData, as_array, split_of
from renyinp.training.data.sizes import Sizes

_FAR = 6.0
"""A value more than this many stds from the mean of training gets a warning."""
_LEAST_RELATIVE_RANGE = 1e-4
"""In float32, a range that is a smaller share of its values' size has under a thousand distinct numbers."""
_CHECKED_FUNCTIONS = 1000


class Functions(OwnData):
    """Your own functions, as the data of a `Run`.

    - `y`: [functions, points] or [functions, points, outputs], or a list with an array for each function.
    - `x`: Likewise, or [points] or [points, inputs] if all the functions share it. NaN is missing, or padding.
    - `validation`, `test`: The shares of the functions that are held out, 0.1 each.
    - `standardise`: Whether the network standardises x and y. Scores and predictions are in your units either way.
    - `sizes`: How many context and target points a task has, such as `{"max_context": 97, "max_points": 100}`.

    >>> Functions([[0, 1], [0, 1, 2], [3, 4]], [[5, 6], [7, 8, 9], [1, 2]]).shape
    (1, 1)
    """

    name: str = "own-functions"
    sizes: Sizes = Sizes(min_context=1, min_targets=1)
    standardise: bool = True
    scaling: Moments
    """The moments of the functions for training."""

    derived: ClassVar = {"path", "scaling"}

    def __init__(self, x: Any = None, y: Any = None, **settings: Any) -> None:
        if "fingerprint" in settings:
            super().__init__(**settings)
            return
        inputs, functions = _joined(x, y)
        contents = Contents.of(functions, layout=(inputs, functions[0].shape[1]))
        shares = (settings.get(name, type(self).model_fields[name].default) for name in ("validation", "test"))
        trained_on = np.concatenate(split_of(contents, "train", *shares) or functions)
        found: dict[str, Any] = {"fingerprint": contents.fingerprint, "scaling": _moments(trained_on, inputs)}
        super().__init__(**settings | found)
        self.holding(contents)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scaling.x_mean), len(self.scaling.y_mean)

    @property
    def moments(self) -> Moments | None:
        return self.scaling if self.standardise else None

    def unscaled(self) -> Self:
        return self.replace(standardise=False)

    def doubts(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        x_mean, x_std, y_mean, y_std = map(np.array, self.scaling)
        return {
            "inputs far from all those of training": (np.abs(x - x_mean) > _FAR * x_std).any(1),
            "outputs far from all those of training": (np.abs(y - y_mean) > _FAR * y_std).any(1),
        }

    def open(self, split: DataSplit, data_dir: Path | None) -> BankSource:
        functions = self.arrays(split)
        x, y = torch.from_numpy(np.concatenate(functions)).split(self.shape, 1)
        return BankSource(RaggedBank(x, y, torch.tensor([len(each) for each in functions])), self.sizes)


def _joined(x: Any, y: Any) -> tuple[int, list[np.ndarray]]:
    """The number of inputs, and each function's points as rows of x and then y, in order of the first input."""
    if x is None or y is None:
        raise InputError("Functions needs both x and y")
    each_y = _by_function("y", y)
    is_ragged = isinstance(x, list | tuple) and len(x) > 0 and np.ndim(x[0]) > 0
    each_x = _by_function("x", x) if is_ragged else _for_every_function(as_array("x", x), each_y)
    if len(each_x) != len(each_y):
        raise InputError(f"x has {counted(len(each_x), 'function')}, but y has {len(each_y):,}")
    functions = []
    for number, (own_x, own_y) in enumerate(zip(each_x, each_y, strict=True)):
        if len(own_x) != len(own_y):
            raise InputError(f"function {number} has {counted(len(own_x), 'point')} in x, but {len(own_y):,} in y")
        if (own_x.shape[1], own_y.shape[1]) != (each_x[0].shape[1], each_y[0].shape[1]):
            raise InputError(f"function {number} has other numbers of inputs or outputs than function 0")
        rows = np.hstack([own_x, own_y], dtype=np.float64)[~np.isnan(own_x).any(1) & ~np.isnan(own_y).all(1)]
        if (np.abs(rows) > np.finfo(np.float32).max).any():
            raise InputError(f"function {number} has an infinite value; use NaN for a missing one")
        functions.append(rows[rows[:, 0].argsort(kind="stable")])
    kept = [rows for rows in functions if len(rows)]
    if not kept:
        raise InputError("no function has a point with both x and y")
    if len(kept) < len(functions):
        notify(f"left out {counted(len(functions) - len(kept), 'function')} with no points")
    _check_precision(kept[:_CHECKED_FUNCTIONS], each_x[0].shape[1])
    return each_x[0].shape[1], [rows.astype(np.float32) for rows in kept]


def _check_precision(functions: list[np.ndarray], inputs: int) -> None:
    """Refuse a column whose changes within a function would be lost in float32, as a timestamp's are."""
    ranges = np.nan_to_num([np.fmax.reduce(rows) - np.fmin.reduce(rows) for rows in functions]).mean(0)
    sizes = np.fmax.reduce(np.abs(np.concatenate(functions)))
    for column in np.flatnonzero((ranges > 0) & (ranges < _LEAST_RELATIVE_RANGE * sizes)):
        raise InputError(
            f"{'x' if column < inputs else 'y'} varies by only {ranges[column]:.3g} in a function, but reaches "
            f"{sizes[column]:.3g}, which float32 can't hold; subtract its offset"
        )


def _by_function(name: str, values: Any) -> list[np.ndarray]:
    """A [points, channels] array for each function."""
    parts = values if isinstance(values, list | tuple) else np.atleast_1d(as_array(name, values))
    arrays = [as_array(name, part) for part in parts]
    if any(array.ndim not in (1, 2) for array in arrays):
        raise InputError(f"{name} must be [functions, points] or [functions, points, channels]")
    return [array[:, None] if array.ndim == 1 else array for array in arrays]


def _for_every_function(x: np.ndarray, each_y: list[np.ndarray]) -> list[np.ndarray]:
    points = len(each_y[0]) if each_y else 0
    is_shared = x.ndim == 1 or (x.ndim == 2 and len(x) == points and x.shape != (len(each_y), points))
    return _by_function("x", x[None]) * len(each_y) if is_shared else _by_function("x", x)


def _moments(rows: np.ndarray, inputs: int) -> Moments:
    """A column that is constant, or has no value, has the std 1."""
    columns = np.ma.masked_invalid(rows.astype(np.float64))
    mean = columns.mean(0).filled(0)
    std = columns.std(0).filled(0)
    std[std == 0] = 1
    return Moments(*(tuple(part.tolist()) for side in np.split([mean, std], [inputs], 1) for part in side))
