"""What the regressor and the classifier share: learning from groups of rows, and conditioning on a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from renyinp.applied.fields.fit.fields import LEAST_PLACES
from renyinp.applied.fit import fit_to_fields
from renyinp.applied.fitting.settings import FitSettings, Settings
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.covariates import Covariates
from renyinp.applied.inputs.grids.opening import open_new
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.frames import to_pandas
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.answers import Request, Statistics
from renyinp.applied.jobs.expert import Draws
from renyinp.applied.jobs.summaries import Summaries, summarise
from renyinp.applied.models.base import Model
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.saved_fit import Destination
from renyinp.applied.tables.fit.ensemble import fit_ensemble
from renyinp.applied.tables.fit.plan import plan_fit
from renyinp.errors import InputError, notify
from renyinp.method.streams import in_default_modes
from renyinp.training.data.schema import UNNAMED_SERIES, TableSchema
from renyinp.training.devices import choose_device


class SeriesEstimator(BaseEstimator):
    model: Settings | None
    members: int | None
    alpha: float | str | None
    steps: int | None
    align: str | None
    training: Mapping[str, Any] | None
    device: str
    random_state: int | np.random.RandomState | None
    context_: pd.DataFrame | None

    @in_default_modes
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from the series that `groups` tells apart. With no `groups`, keep the rows and predict from them."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        inputs = self._inputs(X, reset=True)
        outputs = self._outputs(y, reset=True)
        check_consistent_length(inputs, outputs, groups)
        x = [str(name) for name in getattr(self, "feature_names_in_", [f"x{at}" for at in range(inputs.shape[1])])]
        names = _output_names(to_pandas(y), outputs.shape[1], x)
        table = _table(inputs, x, outputs, names)
        settings = FitSettings(
            bounds=self.get_params().get("bounds"),
            model=self.model,
            members=self.members,
            alpha=self.alpha,
            steps=self.steps,
            training=self.training or {},
            seed=self._seed(self.random_state),
            keep_outliers=self._keeps_outliers,
        )
        if groups is None:
            check_array(outputs, ensure_min_samples=LEAST_PLACES, ensure_all_finite=False, estimator=self)
            notify(
                "with no groups, all rows are taken as samples of one function, by a Gaussian process and no network"
            )
            opened = open_new(
                table, Columns(x=tuple(x), y=tuple(names)), Spelling(), Covariates(), self._declared(names)
            )
            # scikit-learn's users score by cross-validation, so the fit spends no time on scores of its own.
            self.model_: Model = fit_to_fields(
                opened, settings, Destination(None, False, self.device, None), scored=False
            )
        else:
            task = str(getattr(groups, "name", None) or UNNAMED_SERIES)
            task = _unlike(UNNAMED_SERIES, [*x, *names]) if _is_among(task, [*x, *names]) else task
            table[task] = np.ravel(np.asarray(groups, dtype=object))
            named = named_columns(task, x, names).replace(align=self.align or "none")
            plan = plan_fit(read_new_table(table, named, declared=self._declared(names)), settings)
            self.model_ = fit_ensemble(plan, str(choose_device(self.device)))
        self.flat_ = np.asarray(y).ndim == 1
        self.context_ = None
        return self

    def condition(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Self:
        """Take the known points of a new series, in place of any earlier ones. NaN in `y` is a missing value."""
        check_is_fitted(self)
        context = None
        if any(part is not None and np.asarray(part).size for part in (X, y)):
            inputs = self._inputs(X)
            outputs = self._outputs(y)
            check_consistent_length(inputs, outputs)
            if outputs.shape[1] != len(self._schema.y):
                raise InputError(
                    f"y has {outputs.shape[1]} column(s), but the model has {len(self._schema.y)} output(s)"
                )
            context = _table(inputs, self._schema.x, outputs, self._schema.y)
        self.context_ = context
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return isinstance(getattr(self, "model_", None), Model)

    @property
    def _keeps_outliers(self) -> bool:
        return bool(self.get_params().get("keep_outliers"))

    @property
    def _schema(self) -> TableSchema:
        check_is_fitted(self)
        return self.model_.array_schema

    @in_default_modes
    def _summaries(self, X: ArrayLike, statistics: Statistics, samples: int = 0, seed: int = 0) -> Summaries:
        names = list(self._schema.x)
        asked = self._inputs(X).set_axis(names, axis=1)
        known: Any = [] if self.context_ is None else self.context_
        observations, split = self.model_.split_of_arrays(known, known, asked, self._keeps_outliers)
        model = self.model_
        if isinstance(model, FieldModel) and self.context_ is not None:
            model = replace(model, own_rows=model.own_rows[:0])
        request = Request(statistics, Draws(samples, seed))
        return summarise(model.panel_for(observations), observations, [split], request, warn=True)

    def _inputs(self, X: Any, reset: bool = False) -> pd.DataFrame:
        X = to_pandas(X)
        if isinstance(X, pd.Series):
            X = X.to_frame()
        if isinstance(X, pd.DataFrame) and not all(dtype.kind in "biuf" for dtype in X.dtypes):
            return validate_data(self, X, reset=reset, skip_check_array=True).reset_index(drop=True)
        return pd.DataFrame(validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"))

    def _outputs(self, y: Any, reset: bool = False) -> np.ndarray:
        """The checked targets, as [rows, outputs]."""
        raise NotImplementedError

    def _declared(self, outputs: list[str]) -> Declared:
        return Declared(dict.fromkeys(outputs, "real"))

    @staticmethod
    def _seed(state: int | np.random.RandomState | None) -> int:
        return int(state) if isinstance(state, int | np.integer) else int(check_random_state(state).randint(2**31))


def _table(inputs: pd.DataFrame, x: Sequence[str], outputs: np.ndarray, y: Sequence[str]) -> pd.DataFrame:
    return pd.concat([inputs.set_axis(list(x), axis=1), pd.DataFrame(outputs, columns=list(y))], axis=1)


def _output_names(y: Any, count: int, inputs: Sequence[str]) -> list[str]:
    named = getattr(y, "columns", [getattr(y, "name", None) or "y"])
    names = [str(name) for name in named] if len(named) == count else [f"y{at}" for at in range(count)]
    return [_unlike(name, inputs) for name in names]


def _unlike(name: str, taken: Sequence[str]) -> str:
    """`name`, with underscores added until it is not `taken`. A feature may be called `y` too."""
    return _unlike(f"{name}_", taken) if _is_among(name, taken) else name


def _is_among(name: str, names: Sequence[str]) -> bool:
    return column_key(name) in map(column_key, names)
