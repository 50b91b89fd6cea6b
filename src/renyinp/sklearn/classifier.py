"""A scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from renyinp.applied.fitting.settings import Settings
from renyinp.applied.inputs.observations.declarations import Declared
from renyinp.applied.inputs.observations.frames import to_pandas
from renyinp.applied.jobs.columns import level_probabilities, level_statistics
from renyinp.errors import InputError, notify
from renyinp.sklearn.base import SeriesEstimator


class NeuralProcessClassifier(ClassifierMixin, SeriesEstimator):
    """Learns from many related series of classes, and predicts a new one given some of its points.

    `fit(X, y, groups)`, `condition(X, y)` and the parameters are as for `NeuralProcessRegressor`. With `ordered`,
    the classes are grades, which rise as an ordered Categorical has them, or else in their sorted order.
    The fitted model is `model_`, and it knows each class by its place in `classes_`.
    """

    def __init__(
        self,
        *,
        ordered: bool = False,
        model: Settings | None = None,
        members: int | None = None,
        alpha: float | str | None = None,
        steps: int | None = None,
        align: str | None = None,
        training: Mapping[str, Any] | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.model = model
        self.members = members
        self.alpha = alpha
        self.steps = steps
        self.align = align
        self.ordered = ordered
        self.training = training
        self.device = device
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class, as [rows, classes]."""
        found = self._summaries(X, level_statistics(self._schema))
        return level_probabilities(found, 0, self._schema.outputs[0])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def _outputs(self, y: Any, reset: bool = False) -> np.ndarray:
        labels = column_or_1d(y, warn=True)
        if reset:
            check_classification_targets(labels)
            self.classes_ = self._classes_in(y, labels)
            if len(self.classes_) < 2:
                raise InputError("y has only one class, and a classifier needs at least two")
        if not (is_known := np.isin(labels, self.classes_)).all():
            raise InputError(f"y has {labels[~is_known][0]!r}, which is none of the classes of training")
        return pd.Index(self.classes_).get_indexer(pd.Index(labels))[:, None]

    def _classes_in(self, y: Any, labels: np.ndarray) -> np.ndarray:
        classes = np.unique(labels)
        given = to_pandas(y)
        kind = getattr(given.iloc[:, 0] if isinstance(given, pd.DataFrame) else given, "dtype", None)
        if self.ordered and isinstance(kind, pd.CategoricalDtype) and kind.ordered:
            return classes[kind.categories.get_indexer(pd.Index(classes)).argsort()]
        if self.ordered and len(classes) > 2 and isinstance(classes[0], str):
            order = " < ".join(each[:40] for each in classes)
            notify(f"the grades are taken as {order}; for another order, give y as an ordered Categorical")
        return classes

    def _declared(self, outputs: list[str]) -> Declared:
        kind = "binary" if len(self.classes_) == 2 else "ordinal" if self.ordered else "category"
        return Declared({outputs[0]: f"{kind}:{','.join(map(str, range(len(self.classes_))))}"})
