"""How much a model's held-out loss rises when one input is shuffled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.evaluation.baselines import MODEL
from renyinp.evaluation.comparison import summary, try_methods
from renyinp.observations.axes import varies_within_series
from renyinp.observations.observations import Observations
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import Split

_SHUFFLES = 3


def importances(
    predictor: Predictor, observations: Observations, splits: Sequence[Split], tried: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Scores as `summary` gives them for each shuffled `input`, and the `increase` of the CRPS over that in `tried`.

    Its standard error is over series, each paired with itself. An exposure is part of its count, so it isn't shuffled.
    """
    schema, rng, parts = observations.schema, np.random.default_rng(abs(seed)), []
    usual = tried[tried.method == MODEL].groupby(["output", "series"]).crps.mean()
    for at, name in enumerate(schema.x[: len(schema.x) - schema.has_exposure]):
        method = {f"shuffled {name}": lambda batch: predictor.predictive(batch, None, seed)}
        shuffles = [_shuffled(observations, at, rng) for _ in range(_SHUFFLES)]
        own = pd.concat([try_methods(method, predictor, each, _sorted(splits, each)) for each in shuffles])
        increases = (own.groupby(["output", "series"]).crps.mean() - usual).groupby("output")
        scores = summary(own, schema.y, schema.output_kinds).assign(input=name)
        parts.append(
            scores.assign(increase=scores.output.map(increases.mean()), increase_se=scores.output.map(increases.sem()))
        )
    return pd.concat(parts, ignore_index=True)


def _shuffled(observations: Observations, at: int, rng: np.random.Generator) -> Observations:
    """An input that is the same throughout a series stays so. The axis is shuffled within each series."""
    x, rows = observations.x.copy(), observations.known
    series, values = observations.series[rows], observations.x[rows, at]
    if not varies_within_series(values[:, None], series)[0]:
        _, firsts, places = np.unique(series, return_index=True, return_inverse=True)
        x[rows, at] = rng.permutation(values[firsts])[places]
    elif at == observations.schema.along:
        x[rows, at] = values[np.lexsort([rng.random(len(rows)), series])]
    else:
        x[rows, at] = rng.permutation(values)
    return replace(observations, x=x)


def _sorted(splits: Sequence[Split], observations: Observations) -> list[Split]:
    """Shuffling the axis leaves a context out of order."""
    return [
        split._replace(context=split.context[observations.axis[split.context].argsort(kind="stable")])
        for split in splits
    ]
