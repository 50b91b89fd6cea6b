"""Scores of several methods on the same hidden points."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from renyinp.distributions import Predictive
from renyinp.evaluation.baselines import POOLED, Method
from renyinp.metrics.scores import NOMINAL, covered, errors_of, masked_mean, over_tasks
from renyinp.observations.observations import Observations
from renyinp.prediction.batches import Batch, points_at
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.splits import Split
from renyinp.tasks import Points

WIDTHS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
"""The central intervals whose coverage is kept."""
_SUMMARISED = ["crps", "ll", "squared_error", "coverage"]


def with_targets(
    predictor: Predictor, observations: Observations, splits: Sequence[Split]
) -> Iterator[tuple[Batch, Points]]:
    """Each batch, and apart from it the hidden values at its queries."""
    for batch in predictor.batches(observations, splits):
        yield batch, points_at(observations, batch.rows, batch.query.mask.numpy())


def try_methods(
    methods: Mapping[str, Method], predictor: Predictor, observations: Observations, splits: Sequence[Split]
) -> pd.DataFrame:
    """A row for each method, split and output: its `series`, `kind` and `context`, and means over its targets."""
    labels = pd.DataFrame([(each.series, each.kind, len(each.context)) for each in splits])
    labels, outputs, parts = labels.set_axis(["series", "kind", "context"], axis=1), observations.schema.y, []
    for batch, target in with_targets(predictor, observations, splits):
        rows = labels.iloc[batch.places.repeat(len(outputs))].assign(output=list(outputs) * len(batch.places))
        is_scored = target.mask.any(1).flatten().numpy()
        for name, method in methods.items():
            parts.append(rows.assign(method=name, **_means(method(batch), target))[is_scored])
    return pd.concat(parts, ignore_index=True)


def summary(tried: pd.DataFrame, outputs: Sequence[str]) -> pd.DataFrame:
    """A row for each output and method. Each series counts once, and the standard errors are over series."""
    rows = []
    for output in outputs:
        for method, splits in tried[tried.output == output].groupby("method", sort=False):
            by_series = splits.groupby("series")[_SUMMARISED].mean()
            scores = over_tasks({name: torch.tensor(by_series[name].to_numpy()) for name in _SUMMARISED})
            rows.append({"output": output, "method": method, **scores, "tasks": len(by_series)})
    return pd.DataFrame(rows)


def against(scores: pd.DataFrame, method: str, other: str = POOLED) -> float:
    """The geometric mean over outputs of one method's CRPS as a share of another's."""
    crps = scores.pivot(index="output", columns="method", values="crps")
    return float(np.exp(np.log(crps[method] / crps[other]).mean()))


def _means(predictive: Predictive, target: Points) -> dict[str, np.ndarray]:
    """For each split and then each output."""
    within = dict(zip((f"within_{width}" for width in WIDTHS), covered(predictive, target.y, WIDTHS), strict=True))
    by_value = errors_of(predictive, target.y) | within
    by_value |= {"ll": predictive.log_prob(target.y), "coverage": within[f"within_{NOMINAL}"]}
    return {
        name: masked_mean(values.mT, target.mask.mT, -math.inf if name == "ll" else math.inf).flatten().numpy()
        for name, values in by_value.items()
    }
