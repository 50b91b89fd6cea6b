"""The scores that a model must beat to have learned anything: a constant Gaussian's, and a flat line's."""

from renyinp.method.distributions import Gaussian
from renyinp.method.tasks import Tasks
from renyinp.training.scores.metrics import marginal_ll

_LEAST_STD = 1e-3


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
