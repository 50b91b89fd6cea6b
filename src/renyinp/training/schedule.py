"""What happens at which step."""

import math

from renyinp.config import Training


def learning_rate(training: Training, step: int) -> float:
    """Cosine decay to 0, with steps counted from 0."""
    return training.learning_rate * (1 + math.cos(math.pi * step / training.steps)) / 2


def validation_steps(training: Training) -> set[int]:
    """After how many steps to validate. A very short run validates less often, at most every 50 steps.

    >>> sorted(validation_steps(Training(steps=1000, validations=4)))
    [250, 500, 750, 1000]
    """
    count = max(1, min(training.validations, training.steps // 50))
    return {training.steps * index // count for index in range(1, count + 1)}
