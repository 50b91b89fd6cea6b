"""The schedule of training: the learning rate at each step, and when to validate."""

import math

from renyinp.training.run import Training


def learning_rate(training: Training, step: int) -> float:
    """Cosine decay to 0, after any linear rise from 0. Steps are counted from 0.

    >>> [round(learning_rate(Training(steps=100, learning_rate=1, warm_up=0.04), step), 2) for step in (0, 2, 50)]
    [0.0, 0.5, 0.5]
    """
    rise = min(1, step / (training.warm_up * training.steps)) if training.warm_up else 1
    return rise * training.learning_rate * (1 + math.cos(math.pi * step / training.steps)) / 2


def validation_steps(training: Training) -> set[int]:
    """After how many steps to validate. A very short run validates less often, at most every 50 steps.

    >>> sorted(validation_steps(Training(steps=1000, validations=4)))
    [250, 500, 750, 1000]
    """
    count = max(1, min(training.validations, training.steps // 50))
    return {training.steps * index // count for index in range(1, count + 1)}
