"""What a score can be compared with: the exact GP above it, and a constant Gaussian or a flat line below."""

import torch
from torch.distributions import MultivariateNormal

from renyinp.errors import InputError, check_range
from renyinp.method.distributions import Gaussian
from renyinp.method.streams import generator
from renyinp.method.tasks import Points, Tasks
from renyinp.training.data import DataConfig
from renyinp.training.data.gp import GPData, GPSource, exact_posterior
from renyinp.training.scores import Scores, score_tasks, summarise
from renyinp.training.scores.metrics import marginal_ll
from renyinp.training.scores.task_particles import task_batches
from renyinp.training.scores.test_tasks import MAX_TASKS

_LEAST_STD = 1e-3


def exact_gp(data: DataConfig, count: int, seed: int = 0) -> Scores:
    """The scores of a GP that is told each test task's hyperparameters. No model can beat its target LL."""
    if not isinstance(data, GPData) or data.context_noise:
        raise InputError(
            "the exact GP needs clean GP tasks; choose from rbf, matern, periodic, eq, matern52, weakly-periodic"
        )
    check_range("tasks", count, 2, MAX_TASKS)
    tasks, drawn = GPSource(data).sample_with_hyperparameters(count, generator(seed, "test"))
    scores = []
    for index, batch in task_batches(tasks):
        context, target = batch
        mean, covariance = exact_posterior(data, drawn.select(index), context, context.join(target).x)
        marginals = Gaussian(mean[None], covariance.diagonal(dim1=1, dim2=2).sqrt()[None, ..., None])
        joint = _joint_ll(mean[:, context.slots :, 0], covariance[:, context.slots :, context.slots :], target)
        scores.append(score_tasks(marginals, batch)._replace(joint_ll=joint))
    return summarise(scores)


def constant_ll(tasks: Tasks) -> float:
    """The target LL of one Gaussian for each output, fitted to these very targets: a baseline that needs no model."""
    target = tasks.target
    weights = target.mask / target.present.sum(-1).clamp(min=1)[:, None, None].double()
    weights = weights / weights.sum((0, 1))
    mean = (weights * target.y).sum((0, 1))
    std = (weights * (target.y - mean).square()).sum((0, 1)).sqrt()
    return marginal_ll(Gaussian(*(part.expand(1, *target.y.shape) for part in (mean, std))), target).nanmean().item()


def flat_line_ll(tasks: Tasks) -> float:
    """The target LL of each context's mean and std, whatever x is. The pooled variance counts as one more point."""
    context = tasks.context.cleaned()
    target = tasks.target
    counts = context.mask.sum(1, keepdim=True).clamp(min=1)
    level = context.y.sum(1, keepdim=True) / counts
    squares = (context.mask * (context.y - level).square()).sum(1, keepdim=True)
    usual = squares.sum(0) / (counts - 1).sum(0).clamp(min=1)
    std = ((squares + usual) / counts * (1 + 1 / counts)).sqrt().clamp(min=_LEAST_STD)
    return marginal_ll(Gaussian(*(part.expand(1, *target.y.shape) for part in (level, std))), target).nanmean().item()


def _joint_ll(mean: torch.Tensor, covariance: torch.Tensor, target: Points) -> torch.Tensor:
    """The joint LL a point. A padded point becomes an independent Gaussian whose density at its value is 1."""
    real = target.present
    covariance = covariance * real[:, :, None] * real[:, None] + torch.diag_embed((~real).double() / (2 * torch.pi))
    residual = (target.y[..., 0] - mean) * real
    return MultivariateNormal(torch.zeros_like(residual), covariance).log_prob(residual) / real.sum(-1)
