"""Scores of several methods on the same hidden points."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from renyinp.data.schema import Output
from renyinp.distributions import Predictive
from renyinp.distributions.discrete import LevelPredictive
from renyinp.distributions.linked import parts_of
from renyinp.evaluation.baselines import POOLED, Method
from renyinp.evaluation.by_kind import BINS, reliability_sums, scores_by_output, scoring_limits
from renyinp.metrics.kinds import Limits
from renyinp.metrics.scores import NOMINAL, covered, errors_of, masked_mean, over_tasks
from renyinp.observations.observations import Observations
from renyinp.prediction.batches import Batch, points_at, sides_at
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
    are_plain, limits = not predictor.data.links and observations.sides is None, scoring_limits(observations)
    for batch, target in with_targets(predictor, observations, splits):
        rows = labels.iloc[batch.places.repeat(len(outputs))].assign(output=list(outputs) * len(batch.places))
        is_scored, sides = target.mask.any(1).flatten().numpy(), sides_at(observations, batch.rows)
        for name, method in methods.items():
            means = _means(method(batch), target) if are_plain else _means_by_kind(method(batch), target, sides, limits)
            parts.append(pd.concat([rows.assign(method=name), pd.DataFrame(means, rows.index)], axis=1)[is_scored])
    return pd.concat(parts, ignore_index=True)


def summary(tried: pd.DataFrame, outputs: Sequence[str], kinds: Sequence[Output] = ()) -> pd.DataFrame:
    """A row for each output and method. Each series counts once, and the standard errors are over series."""
    rows = []
    for at, output in enumerate(outputs):
        for method, splits in tried[tried.output == output].groupby("method", sort=False):
            by_series = splits.groupby("series")[_SUMMARISED].mean()
            scores = over_tasks({name: torch.tensor(by_series[name].to_numpy()) for name in _SUMMARISED})
            row = {"output": output, "method": method, **scores, "tasks": len(by_series)}
            rows.append(row | _named_for(kinds[at], scores, splits) if kinds else row)
    return pd.DataFrame(rows)


def reliability(splits: pd.DataFrame) -> pd.DataFrame:
    """For each bin that has any: its `share` of the probabilities, their mean, and how often the level `happened`."""
    sums = {
        name: splits[[f"{name}_{number}" for number in range(BINS)]].mean().to_numpy()
        for name in ("share", "predicted", "happened")
    }
    bins = pd.DataFrame(sums)[sums["share"] > 0]
    return bins.assign(predicted=bins.predicted / bins.share, happened=bins.happened / bins.share)


def _named_for(output: Output, scores: dict[str, float], splits: pd.DataFrame) -> dict[str, object]:
    """The same scores under the names that they have for an output's kind."""
    named: dict[str, object] = {"kind": output.kind}
    if output.kind != "real":
        name = "brier" if output.kind in ("binary", "category") else "rps"
        named |= {name: scores["crps"], f"{name}_se": scores["crps_se"]}
        named |= {"log_loss": -scores["ll"], "log_loss_se": scores["ll_se"]}
    if output.levels:
        bins = reliability(splits)
        named["calibration_error"] = float((bins.share * (bins.predicted - bins.happened).abs()).sum(min_count=1))
    return named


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


def _means_by_kind(
    predictive: Predictive, target: Points, sides: torch.Tensor, limits: Sequence[Limits]
) -> dict[str, np.ndarray]:
    by_value = scores_by_output(predictive, target.y, sides, target.mask, limits, WIDTHS)
    by_value["coverage"] = by_value[f"within_{NOMINAL}"]
    means = {
        name: masked_mean(values.mT, mask.mT, -math.inf if name == "ll" else math.inf)
        for name, (values, mask) in by_value.items()
    }
    for at, part in enumerate(parts_of(predictive)):
        if isinstance(part, LevelPredictive):
            for name, sums in reliability_sums(part, target.y[..., [at]], target.mask[..., [at]]).items():
                means.setdefault(name, torch.full_like(means["ll"], torch.nan))[:, at] = sums
    return {name: values.flatten().numpy() for name, values in means.items()}
