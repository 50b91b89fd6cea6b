"""Scores of several methods on the same hidden points."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from renyinp.distributions import Predictive
from renyinp.metrics import crps
from renyinp.tabular.methods import POOLED, Method
from renyinp.tabular.trials import Trials

NOMINAL = 0.9
WIDTHS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
"""The central intervals whose coverage is kept."""
_SCORES = ["crps", "ll", "squared_error", "coverage"]


def try_methods(methods: Mapping[str, Method], trials: Trials, outputs: Sequence[str]) -> pd.DataFrame:
    """A row for each method, split and output, with means over the split's targets."""
    parts = []
    for index, tasks in trials.batches():
        labels, mask = trials.labels.iloc[index.repeat(len(outputs))], tasks.target.mask
        for name, method in methods.items():
            values = _by_value(method(tasks), tasks.target.y)
            means = {key: (each.where(mask, 0).sum(1) / mask.sum(1)).flatten().numpy() for key, each in values.items()}
            rows = labels.assign(output=list(outputs) * len(index), method=name, **means)
            parts.append(rows[mask.any(1).flatten().numpy()])
    return pd.concat(parts, ignore_index=True)


def summary(splits: pd.DataFrame, outputs: Sequence[str]) -> pd.DataFrame:
    """A row for each output and method. Each task counts once, and the standard errors are over tasks."""
    by_task = splits.groupby(["output", "method", "task"])[_SCORES].mean(skipna=False).groupby(["output", "method"])
    table = by_task.mean(skipna=False).join(by_task.sem().add_suffix("_se")).assign(tasks=by_task.size())
    table["rmse"] = np.sqrt(table.squared_error)
    table["rmse_se"] = table.squared_error_se / (2 * table.rmse)
    order = [
        (output, method) for output in outputs for method in splits.method.unique() if (output, method) in table.index
    ]
    columns = [f"{name}{suffix}" for name in ("crps", "ll", "rmse", "coverage") for suffix in ("", "_se")]
    return table.reindex(order)[[*columns, "tasks"]].reset_index()


def against(table: pd.DataFrame, method: str, other: str = POOLED) -> float:
    """The geometric mean over outputs of one method's CRPS as a share of another's."""
    scores = table.pivot(index="output", columns="method", values="crps")
    return float(np.exp(np.log(scores[method] / scores[other]).mean()))


def covered(predictive: Predictive, y: torch.Tensor, widths: Sequence[float]) -> list[torch.Tensor]:
    """1 where y is in each closed central interval, which at a bound may be a single point."""
    at, below = predictive.cdf(y), predictive.cdf(y.nextafter(y - 1 - y.abs()))
    return [((at >= (1 - width) / 2) & (below <= (1 + width) / 2)).double() for width in widths]


def _by_value(predictive: Predictive, y: torch.Tensor) -> dict[str, torch.Tensor]:
    within = dict(zip((f"within_{width}" for width in WIDTHS), covered(predictive, y, WIDTHS), strict=True))
    scores = crps(predictive, y), predictive.log_prob(y), (predictive.mean - y).square(), within[f"within_{NOMINAL}"]
    return dict(zip(_SCORES, scores, strict=True)) | within
