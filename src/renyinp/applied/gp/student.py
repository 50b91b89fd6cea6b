"""A Student-t process: a Gaussian one whose every series has a scale of its own (Shah et al. 2014)."""

import math

from torch import Tensor

from renyinp.method.distributions.conditional import Conditional


def log_evidence(given: Conditional, freedom: Tensor) -> Tensor:
    count = given.mask.sum(-1).to(freedom)
    constant = ((freedom + count) / 2).lgamma() - (freedom / 2).lgamma() - count / 2 * (math.pi * freedom).log()
    return constant - given.half_log_determinant - (freedom + count) / 2 * (given.distance / freedom).log1p()


def own_scale(given: Conditional, freedom: Tensor | float) -> Tensor:
    """How many times more a series varies than its kernel says, going by its known values."""
    return ((freedom + given.distance) / (freedom + given.mask.sum(-1))).sqrt()
