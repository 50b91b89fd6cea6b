"""Log-likelihoods, CRPS, RMSE and coverage, with standard errors over tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.distributions import Likelihood, Particles, Predictive, Warp, WarpedPredictive
from renyinp.metrics.crps import crps
from renyinp.tasks import Points, Tasks

INTERVAL = (0.05, 0.95)


class TaskScores(NamedTuple):
    """One number for each task, or NaN where a task has no points to score."""

    target_ll: Tensor
    context_ll: Tensor
    joint_ll: Tensor
    crps: Tensor
    squared_error: Tensor
    coverage: Tensor


@dataclass(frozen=True)
class Scores:
    """Means over tasks, each with its standard error. LL is in nats a point, summed over outputs."""

    target_ll: float
    """The marginal LL of the targets, log mean_k p(y_n | z_k), as in the paper's tables."""
    target_ll_se: float
    context_ll: float
    context_ll_se: float
    joint_ll: float
    """log mean_k p(Y | z_k) of all a task's targets (Eq 13), divided by their number."""
    joint_ll_se: float
    crps: float
    crps_se: float
    rmse: float
    rmse_se: float
    coverage: float
    """The share of target values inside the central 90% interval."""
    coverage_se: float
    tasks: int


@dataclass(frozen=True)
class AutoregressiveScores(Scores):
    autoregressive_ll: float
    """The joint LL of a task's targets when each is predicted given those before it, divided by their number."""
    autoregressive_ll_se: float


def marginal_ll(likelihood: Likelihood, points: Points) -> Tensor:
    """Each task's mean over points of log mean_k p(y_n | z_k)."""
    log_likelihood = Particles.from_prior(likelihood).log_likelihood(points)
    return _mean(log_likelihood.logsumexp(0) - math.log(len(log_likelihood)), points.present)


def joint_ll(likelihood: Likelihood, points: Points) -> Tensor:
    log_likelihood = Particles.from_prior(likelihood).log_likelihood(points).sum(-1)
    count = points.present.sum(-1)
    return ((log_likelihood.logsumexp(0) - math.log(len(log_likelihood))) / count).where(count > 0, torch.nan)


def score_tasks(likelihood: Likelihood, tasks: Tasks, warp: Warp | None = None) -> TaskScores:
    """Score prior particles whose query was the context followed by the targets, in the units that `warp` restores."""
    context, target = tasks
    at_context = likelihood.map(lambda part: part[..., : context.slots, :])
    at_target = likelihood.map(lambda part: part[..., context.slots :, :].contiguous())
    predictive, y = Predictive(at_target), target.y
    level = predictive.cdf(y)
    covered = ((level >= INTERVAL[0]) & (level <= INTERVAL[1])).to(level.dtype)
    if warp is not None:
        predictive, y = WarpedPredictive(at_target, warp), warp.restore(y)
    by_value = crps(predictive, y), (predictive.mean - y).square(), covered
    return TaskScores(
        marginal_ll(at_target, target) + log_slope(warp, target),
        marginal_ll(at_context, context) + log_slope(warp, context),
        joint_ll(at_target, target) + log_slope(warp, target),
        *(_mean(values.flatten(1), target.mask.flatten(1), math.inf) for values in by_value),
    )


def log_slope(warp: Warp | None, points: Points) -> Tensor | float:
    """What a change to the user's units adds to each task's LL a point."""
    if warp is None:
        return 0.0
    return _mean((warp.slope(warp.restore(points.y)).log() * points.mask).sum(-1), points.present)


def summarise(parts: Sequence[TaskScores]) -> Scores:
    """Average over tasks. RMSE is the root of the mean squared error, with a delta-method error."""
    whole = TaskScores(*(torch.cat(values).double() for values in zip(*parts, strict=True)))
    numbers: dict[str, float] = {}
    for name, values in whole._asdict().items():
        numbers[name], numbers[f"{name}_se"] = mean_and_error(values)
    numbers["rmse"] = math.sqrt(numbers.pop("squared_error"))
    numbers["rmse_se"] = numbers.pop("squared_error_se") / (2 * numbers["rmse"] or 1)
    return Scores(**numbers, tasks=len(whole.target_ll))


def _mean(values: Tensor, mask: Tensor, worst: float = -math.inf) -> Tensor:
    # A model that predicts NaN must not pass for a task with nothing to score, which is left out.
    spoiled = values.where(~values.isnan(), worst)
    return spoiled.where(mask, 0).sum(-1) / mask.sum(-1)


def mean_and_error(values: Tensor) -> tuple[float, float]:
    values = values[~values.isnan()]
    error = values.std().item() / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return values.mean().item(), error
