"""A scikit-learn regressor."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from renyinp.checkpoint import TrainedModel, load
from renyinp.data.table import TableData
from renyinp.data.units import Bounds
from renyinp.errors import InputError, Notice
from renyinp.tabular.fitting import Settings, fit
from renyinp.tabular.opening import check_context, voice_doubts
from renyinp.tabular.parsing import read_like
from renyinp.tabular.predicting import checked_levels, predicted
from renyinp.tabular.sources import FOLDS

_TASK = "(group)"


class NeuralProcessRegressor(RegressorMixin, BaseEstimator):
    """Learns from many related series, and predicts a new one given some of its points.

    `fit(X, y, groups)` learns, `condition(X, y)` gives the new series' points, and the other methods then
    predict that series. Until `condition`, they predict a series of which nothing is known.
    The parameters are those of `renyinp.fit`; `bounds` is one (low, high) pair for all outputs.
    In a data frame, inputs may be dates or categories. The fitted `TrainedModel` is `model_`.
    """

    context_: pd.DataFrame | None

    def __init__(
        self,
        *,
        model: Settings | None = None,
        members: int | None = None,
        alpha: float | str | None = None,
        steps: int | None = None,
        bounds: Bounds | None = None,
        training: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.model, self.members, self.alpha, self.steps = model, members, alpha, steps
        self.bounds, self.training, self.device, self.random_state = bounds, training, device, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` tells the series apart. Without it, all rows are samples of one function, as in plain regression."""
        inputs, outputs = self._inputs(X, reset=True), self._outputs(y)
        check_consistent_length(inputs, outputs, groups)
        seed = self._seed(self.random_state)
        task = str(getattr(groups, "name", None) or _TASK)
        if groups is None:
            warnings.warn("with no groups, all rows are taken as samples of one function", Notice, stacklevel=2)
            check_array(outputs, ensure_min_samples=6, ensure_all_finite=False, estimator=self)
            groups = np.random.default_rng(seed).permutation(len(inputs)) % min(FOLDS, len(inputs) // 2)
        named = getattr(y, "columns", [getattr(y, "name", None) or "y"])
        names = (
            [str(name) for name in named]
            if len(named) == outputs.shape[1]
            else [f"y{at}" for at in range(outputs.shape[1])]
        )
        x = [str(name) for name in getattr(self, "feature_names_in_", [f"x{at}" for at in range(inputs.shape[1])])]
        task = _TASK if task in (*x, *names) else task
        self.model_ = fit(
            _table(inputs, x, outputs, names).assign(**{task: np.ravel(np.asarray(groups, dtype=object))}),
            task=task,
            x=x,
            y=names,
            bounds=self.bounds,
            model=self.model,
            members=self.members,
            alpha=self.alpha,
            steps=self.steps,
            training=self.training,
            seed=seed,
            device=self.device,
        )
        self.flat_, self.context_ = np.asarray(y).ndim == 1, None
        return self

    def condition(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Self:
        """Take the known points of a new series, in place of any earlier ones. NaN in `y` is a missing value."""
        check_is_fitted(self)
        context = None
        if any(part is not None and np.asarray(part).size for part in (X, y)):
            inputs, outputs = self._inputs(X), self._outputs(y)
            check_consistent_length(inputs, outputs)
            if outputs.shape[1] != len(self._data.y):
                raise InputError(f"y has {outputs.shape[1]} column(s), but the model has {len(self._data.y)} output(s)")
            context = _table(inputs, self._data.x, outputs, self._data.y)
        self.context_ = context
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The mean of a new observation at each row and, if asked for, its standard deviation."""
        values = self._predicted(X, [], 0, 0)
        return (values[..., 0], values[..., 1]) if return_std else values[..., 0]

    def predict_quantiles(self, X: ArrayLike, quantiles: float | Sequence[float] = (0.05, 0.95)) -> np.ndarray:
        """As [rows, quantiles], or [rows, outputs, quantiles] where y had columns."""
        levels = checked_levels(quantiles)
        return self._predicted(X, levels, 0, 0)[..., [2 + levels.index(level) for level in np.atleast_1d(quantiles)]]

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: int | np.random.RandomState | None = 0
    ) -> np.ndarray:
        """Coherent sample paths, as [rows, samples], or [rows, outputs, samples] where y had columns."""
        return self._predicted(X, [], n_samples, self._seed(random_state))[..., 2:]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, without the points given to `condition`."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        """A fitted regressor from a file that `save` or `renyinp fit` wrote."""
        regressor = cls(device=device)
        regressor.model_, regressor.context_ = load(path, device=device), None
        if not isinstance(data := regressor.model_.run.data, TableData):
            raise InputError(f"{path} was not fitted to a table")
        regressor.n_features_in_, regressor.flat_ = len(data.x), len(data.y) == 1
        if data.x != tuple(f"x{at}" for at in range(len(data.x))):
            regressor.feature_names_in_ = np.array(data.x, dtype=object)
        return regressor

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return isinstance(getattr(self, "model_", None), TrainedModel)

    @property
    def _data(self) -> TableData:
        return self.model_.run.data  # type: ignore[return-value]

    def _predicted(self, X: ArrayLike, levels: list[float], samples: int, seed: int) -> np.ndarray:
        check_is_fitted(self)
        inputs, data = self._inputs(X), self._data
        blank = _table(inputs, data.x, np.full((len(inputs), len(data.y)), np.nan), data.y)
        series = read_like(pd.concat([blank, self.context_], ignore_index=True).assign(**{data.task: "new"}), data)
        check_context(series, self.model_)
        voice_doubts(series, self.model_)
        asked = read_like(blank.assign(**{data.task: "new"}), data)
        values = predicted(self.model_, series, asked, levels, samples, None, seed).to_numpy(copy=True)
        return values if self.flat_ else values.reshape(len(values), len(data.y), -1)

    def _inputs(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if isinstance(X, pd.Series):
            X = X.to_frame()
        if isinstance(X, pd.DataFrame) and not all(dtype.kind in "biuf" for dtype in X.dtypes):
            return validate_data(self, X, reset=reset, skip_check_array=True).reset_index(drop=True)
        return pd.DataFrame(validate_data(self, X, reset=reset, dtype=np.float64))

    def _outputs(self, y: Any) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        values = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y")
        if np.isnan(values).all():
            raise InputError("Input y contains NaN and nothing else")
        return values.reshape(len(values), -1)

    @staticmethod
    def _seed(state: int | np.random.RandomState | None) -> int:
        return int(state) if isinstance(state, int | np.integer) else int(check_random_state(state).randint(2**31))


def _table(inputs: pd.DataFrame, x: Sequence[str], outputs: np.ndarray, y: Sequence[str]) -> pd.DataFrame:
    return pd.concat([inputs.set_axis(list(x), axis=1), pd.DataFrame(outputs, columns=list(y))], axis=1)
