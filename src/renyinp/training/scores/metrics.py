"""Log-likelihoods, CRPS, RMSE and coverage, and the one reducer that turns them into means with standard errors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.method.distributions import Likelihood, LowRankGaussian, Predictive, Warp, WarpedPredictive
from renyinp.method.distributions.intervals import Intervals, holds_intervals, log_likelihoods
from renyinp.method.distributions.particles import dependence, marginals
from renyinp.method.tasks import Points, Tasks
from renyinp.training.scores.crps import crps

INTERVAL = (0.05, 0.95)
NOMINAL = 0.9
"""The share of values that `INTERVAL` should cover."""

Errors = Callable[[Likelihood, Points], dict[str, tuple[Tensor, Tensor]]]
"""A function that gives the values' "crps", "squared_error" and "coverage", each with a mask of those that have one."""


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
    target_gap: float | None = None
    """On GP tasks, how far the target LL lies below the exact GP's. It is paired by task, so its error is small."""
    target_gap_se: float | None = None
    joint_gap: float | None = None
    joint_gap_se: float | None = None

    def as_dict(self) -> dict[str, float]:
        """The scores that there are."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class AutoregressiveScores(Scores):
    autoregressive_ll: float
    """The joint LL of a task's targets when each is predicted given those before it, divided by their number."""
    autoregressive_ll_se: float
    autoregressive_gap: float | None = None
    autoregressive_gap_se: float | None = None


def marginal_ll(likelihood: Likelihood, points: Points, warp: Warp | None = None) -> Tensor:
    """The marginal LL of each task: the mean over points of log mean_k p(y_n | z_k), in the units of `warp.restore`."""
    log_likelihood = _log_likelihood(likelihood, points, warp)
    return masked_mean(log_likelihood.logsumexp(0) - math.log(len(log_likelihood)), points.present, -math.inf)


def joint_ll(likelihood: Likelihood | LowRankGaussian, points: Points, warp: Warp | None = None) -> Tensor:
    """The joint LL of each task (Eq 13): log mean_k p(Y | z_k), divided by the number of points."""
    log_likelihood = _log_likelihood(marginals(likelihood), points, warp).sum(-1) + dependence(likelihood, points)
    count = points.present.sum(-1)
    return ((log_likelihood.logsumexp(0) - math.log(len(log_likelihood))) / count).where(count > 0, torch.nan)


def covered(predictive: Predictive, y: Tensor, widths: Sequence[float] = (NOMINAL,)) -> list[Tensor]:
    """1 where y is in each closed central interval, which at a bound may be a single point."""
    up_to = predictive.cdf(y)
    below = predictive.probability_below(y) if isinstance(predictive, WarpedPredictive) else up_to
    return [((up_to >= (1 - width) / 2) & (below <= (1 + width) / 2)).to(up_to.dtype) for width in widths]


def errors_of(predictive: Predictive, y: Tensor) -> dict[str, Tensor]:
    """The CRPS and the squared error of each value."""
    return {"crps": crps(predictive, y), "squared_error": (predictive.mean - y).square()}


def score_tasks(
    likelihood: Likelihood | LowRankGaussian, tasks: Tasks, warp: Warp | None = None, errors: Errors | None = None
) -> TaskScores:
    """Score prior particles whose query was the context followed by the targets, in the units that `warp` restores.

    Where the tasks hold intervals, `errors` gives the scores that aren't log-likelihoods.
    """
    context, target = tasks
    at_context = marginals(likelihood).map(lambda part: part[..., : context.slots, :])
    together = likelihood.map(lambda part: part[..., context.slots :, :].contiguous())
    at_target = marginals(together)
    by_value = errors(at_target, target) if errors else _errors_of_real_values(at_target, target, warp)
    return TaskScores(
        target_ll=marginal_ll(at_target, target, warp),
        context_ll=marginal_ll(at_context, context, warp),
        joint_ll=joint_ll(together, target, warp),
        **{name: masked_mean(each.flatten(1), mask.flatten(1), math.inf) for name, (each, mask) in by_value.items()},
    )


def _errors_of_real_values(
    likelihood: Likelihood, target: Points, warp: Warp | None
) -> dict[str, tuple[Tensor, Tensor]]:
    predictive = Predictive(likelihood)
    y = target.y
    if warp is not None:
        predictive = WarpedPredictive(likelihood, warp)
        y = warp.observed(y)
    by_value = errors_of(predictive, y) | {"coverage": covered(predictive, y)[0]}
    return {name: (values, target.mask) for name, values in by_value.items()}


def masked_mean(values: Tensor, mask: Tensor, worst: float) -> Tensor:
    """The mean of the unmasked values over the last axis, and NaN where there is nothing to score.

    A NaN value scores the `worst`. Otherwise its task would pass for an empty one, and be left out.
    """
    return values.where(~values.isnan(), worst).where(mask, 0).sum(-1) / mask.sum(-1)


def over_tasks(by_task: Mapping[str, Tensor]) -> dict[str, float]:
    """The mean of each score over tasks, and its standard error as `{name}_se`.

    The squared error becomes `rmse`, with an error by the delta method.

    >>> over_tasks({"squared_error": torch.tensor([2.0, 6.0, torch.nan])})
    {'rmse': 2.0, 'rmse_se': 0.5}
    """
    numbers: dict[str, float] = {}
    for name, scores in by_task.items():
        values = scores[~scores.isnan()].double()
        mean = values.mean().item()
        error = math.sqrt(values.var().item() / len(values)) if len(values) > 1 else math.nan
        if name == "squared_error":
            name, mean, error = "rmse", math.sqrt(mean), error / (2 * math.sqrt(mean) or 1)
        numbers[name] = mean
        numbers[f"{name}_se"] = error
    return numbers


def summarise(scores: TaskScores, exact: TaskScores | None = None, autoregressive_ll: Tensor | None = None) -> Scores:
    """The means over tasks, with each LL's gap to the `exact` GP's on the same tasks."""
    by_task = scores._asdict()
    if exact is not None:
        by_task |= {"target_gap": exact.target_ll - scores.target_ll, "joint_gap": exact.joint_ll - scores.joint_ll}
    if autoregressive_ll is None:
        return Scores(**over_tasks(by_task), tasks=len(scores.target_ll))
    by_task["autoregressive_ll"] = autoregressive_ll
    if exact is not None:
        by_task["autoregressive_gap"] = exact.joint_ll - autoregressive_ll
    return AutoregressiveScores(**over_tasks(by_task), tasks=len(scores.target_ll))


def _log_likelihood(likelihood: Likelihood, points: Points, warp: Warp | None) -> Tensor:
    """log p(y_n | z_k) as [particles, tasks, points]: summed over the observed outputs, and 0 at padding."""
    if warp is None:
        return log_likelihoods(likelihood, points).sum(-1)
    if not holds_intervals(points, len(warp.centre)):
        return warp.log_prob(likelihood, warp.observed(points.y)).where(points.mask, 0).sum(-1)
    intervals = Intervals.of(points)
    log_slopes = warp.slope(warp.restore(intervals.low.double())).log().where(intervals.is_exact, 0)
    return (log_likelihoods(likelihood, points) + log_slopes).sum(-1)
