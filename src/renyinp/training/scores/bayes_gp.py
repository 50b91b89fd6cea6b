"""The Bayes optimum on GP tasks: a GP that knows the prior of the hyperparameters, and not their values."""

import torch
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions import Gaussian
from renyinp.method.tasks import Tasks
from renyinp.training.data import DataConfig
from renyinp.training.data.gp import Hyperparameters, exact_posterior
from renyinp.training.scores import TaskScores, score_tasks
from renyinp.training.scores.exact_gp import exact_gp, gp_test_tasks, marginals_of, over_batches
from renyinp.training.scores.hyperparameters import Effort, posterior_of

_EFFORT = Effort()
_MOST_POINTS = 200


def bayes_gp(data: DataConfig, count: int, seed: int = 0, effort: Effort = _EFFORT) -> TaskScores:
    """The scores of a GP that integrates the hyperparameters out. No model that isn't told them can beat these."""
    data, tasks, _ = gp_test_tasks(data, count, seed)
    if all(least == most for least, most in data.ranges):
        return exact_gp(data, count, seed)
    if data.sizes.max_points > _MOST_POINTS:
        raise InputError(f"bayes-gp takes tasks of at most {_MOST_POINTS} points, not {data.sizes.max_points:,}")

    def scores(places: Tensor, batch: Tasks) -> TaskScores:
        context, target = batch
        both = context.join(target)
        likely, joint = [], []
        for task in range(batch.size):
            before, after = (
                posterior_of(data, x[task, mask[task, :, 0]], y[task, mask[task]], effort)
                for x, y, mask in (context, both)
            )
            likely.append(before.resampled(effort.particles))
            joint.append(after.log_evidence - before.log_evidence)
        by_particle = Hyperparameters(*(torch.stack(parts, 1) for parts in zip(*likely, strict=True)))
        each = [
            marginals_of(*exact_posterior(data, by_particle.select(k), context, both.x))
            for k in range(effort.particles)
        ]
        return score_tasks(Gaussian.stack(each), batch)._replace(joint_ll=torch.stack(joint) / target.present.sum(-1))

    return over_batches(scores, tasks)
