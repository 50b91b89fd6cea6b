"""A scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from renyinp.applied.fitting.settings import Settings
from renyinp.applied.jobs.answers import Statistics
from renyinp.applied.jobs.summaries import Summaries, path_names, quantile_name, statistics_for
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.files import any_model
from renyinp.errors import InputError
from renyinp.method.streams import in_default_modes
from renyinp.sklearn.base import SeriesEstimator
from renyinp.training.data.table import TableData
from renyinp.training.data.units import Bounds


class NeuralProcessRegressor(RegressorMixin, SeriesEstimator):
    """Learns from many related series, and predicts a new one given some of its points.

    `fit(X, y, groups)` learns, `condition(X, y)` gives the new series' points, and the other methods then
    predict that series. Until `condition`, they predict a series of which nothing is known. With no `groups`,
    all rows are samples of one function, and it predicts from those rows, as `renyinp.fit` with no `task` does.
    Each parameter means what it does for `renyinp.fit`; `bounds` is one (low, high) pair for all outputs.
    In a data frame, inputs may be dates or categories. The fitted model is `model_`.
    """

    def __init__(
        self,
        *,
        model: Settings | None = None,
        members: int | None = None,
        alpha: float | str | None = None,
        steps: int | None = None,
        bounds: Bounds | None = None,
        align: str | None = None,
        keep_outliers: bool = False,
        training: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.model = model
        self.members = members
        self.alpha = alpha
        self.steps = steps
        self.align = align
        self.bounds = bounds
        self.training = training
        self.device = device
        self.random_state = random_state
        self.keep_outliers = keep_outliers

    def predict(self, X: ArrayLike, return_std: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The mean of a new observation at each row and, if asked for, its standard deviation."""
        found = self._summaries(X, statistics_for([]))
        return (found["mean"], found["std"]) if return_std else found["mean"]

    def predict_quantiles(self, X: ArrayLike, quantiles: float | Sequence[float] = (0.05, 0.95)) -> np.ndarray:
        """Quantiles of a new observation, as [rows, quantiles], or [rows, outputs, quantiles] where y had columns."""
        found = self._summaries(X, statistics_for(quantiles))
        return np.stack([found[quantile_name(float(level))] for level in np.atleast_1d(quantiles)], -1)

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: int | np.random.RandomState | None = 0
    ) -> np.ndarray:
        """Coherent sample paths, as [rows, samples], or [rows, outputs, samples] where y had columns."""
        found = self._summaries(X, statistics_for([]), n_samples, self._seed(random_state))
        return np.stack([found["mean"], *(found[name] for name in path_names(n_samples))], -1)[..., 1:]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, without the points given to `condition`."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    @in_default_modes
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        """A fitted regressor from a file that `save` or `renyinp fit` wrote."""
        regressor = cls(device=device)
        regressor.model_ = any_model(path, device)
        regressor.context_ = None
        if isinstance(regressor.model_, TrainedModel) and not isinstance(regressor.model_.run.data, TableData):
            raise InputError(f"{path} was not fitted to a table")
        data = regressor.model_.array_schema
        if any(output.levels for output in data.outputs):
            raise InputError(f"{path} predicts levels, so it is no regressor; open it with renyinp.load")
        regressor.n_features_in_ = len(data.x)
        regressor.flat_ = len(data.y) == 1
        if data.x != tuple(f"x{at}" for at in range(len(data.x))):
            regressor.feature_names_in_ = np.array(data.x, dtype=object)
        return regressor

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _summaries(self, X: ArrayLike, statistics: Statistics, samples: int = 0, seed: int = 0) -> Summaries:
        found = super()._summaries(X, statistics, samples, seed)
        return {name: values[:, 0] if self.flat_ else values for name, values in found.items()}

    def _outputs(self, y: Any, reset: bool = False) -> np.ndarray:
        values = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y")
        if np.isnan(values).all():
            raise InputError("Input y contains NaN and nothing else")
        return values.reshape(len(values), -1)
