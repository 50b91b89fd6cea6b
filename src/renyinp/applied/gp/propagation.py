"""A Gaussian process given intervals of its values, by expectation propagation (Cunningham et al. 2011).

Each interval is replaced by a *site*: a made-up value with a noise of its own, which pulls the process as the interval
does. The process is then conditioned on the sites in the usual way.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from renyinp.applied.gp import student
from renyinp.method.distributions.conditional import Conditional
from renyinp.method.distributions.gaussian import Gaussian
from renyinp.method.distributions.intervals import Intervals

_LEAST_INFORMATION = 1e-6
_DAMPING = 0.7
"""The share of its update that a site takes in a round. All move at once, so full updates would overshoot."""
TRAINING_ROUNDS = 2
ROUNDS = 6
"""Two rounds leave a probability within about 0.003 of its limit, and six within 0.001."""


class Sites(NamedTuple):
    values: Tensor
    variances: Tensor
    cavity: Gaussian
    """The distribution of each latent value, given the other sites."""

    @classmethod
    def matching(cls, intervals: Intervals, cavity: Gaussian) -> "Sites":
        """The sites that give each cavity the mean and variance that its interval gives it."""
        mean, std = intervals.truncated(cavity)
        information = (1 - (std / cavity.std).square()).clamp(min=_LEAST_INFORMATION)
        return cls(cavity.mean + (mean - cavity.mean) / information, std.square() / information, cavity)

    def log_correction(self, intervals: Intervals) -> Tensor:
        """What the intervals' log probability has beyond the sites' log density.

        The sites make the sum stationary, so its gradient needs none through them (Seeger 2005).
        """
        as_site = Gaussian(self.cavity.mean, (self.cavity.std.square() + self.variances).sqrt()).log_prob(self.values)
        return (intervals.log_prob(self.cavity) - as_site).where(intervals.mask, 0).sum(-1)


@torch.no_grad()
def sites_of(intervals: Intervals, mean: Tensor, covariance: Tensor, noise_variance: Tensor, rounds: int) -> Sites:
    """The sites for intervals of noisy values. The points are on the last axis, and `covariance` has no noise."""
    sites = Sites.matching(intervals, Gaussian(mean, (covariance.diagonal(dim1=-2, dim2=-1) + noise_variance).sqrt()))
    for _ in range(rounds):
        given = Conditional.of(covariance, noise_variance + sites.variances, sites.values - mean, intervals.mask)
        errors, stds = given.left_out()
        cavity = Gaussian(sites.values - errors, (stds.square() - sites.variances).maximum(noise_variance).sqrt())
        sites = _part_way(sites, Sites.matching(intervals, cavity))
    return sites


def _part_way(old: Sites, new: Sites) -> Sites:
    """A damped update of the sites' precisions. A value that is known exactly has a variance of 0 in both."""
    old_weight = (1 - _DAMPING) * new.variances
    new_weight = _DAMPING * old.variances
    total = (old_weight + new_weight).clamp(min=1e-300)
    values = new.values + old_weight / total * (old.values - new.values)
    return Sites(values, old.variances * new.variances / total, new.cavity)


class Conditioned(NamedTuple):
    """A Gaussian process, given exact values or else the sites of intervals."""

    conditional: Conditional
    values: Tensor
    noise_variance: Tensor
    """The noise variance of `values`, including the sites' own."""
    intervals: Intervals | None = None
    sites: Sites | None = None

    @classmethod
    def on_values(
        cls, values: Tensor, mask: Tensor, mean: Tensor, covariance: Tensor, noise_variance: Tensor
    ) -> "Conditioned":
        return cls(Conditional.of(covariance, noise_variance, values - mean, mask), values, noise_variance)

    @classmethod
    def on_intervals(
        cls, intervals: Intervals, mean: Tensor, covariance: Tensor, noise_variance: Tensor, rounds: int
    ) -> "Conditioned":
        sites = sites_of(intervals, mean, covariance, noise_variance, rounds)
        on_sites = cls.on_values(sites.values, intervals.mask, mean, covariance, noise_variance + sites.variances)
        return on_sites._replace(intervals=intervals, sites=sites)

    def log_evidence(self, freedom: Tensor | None = None) -> Tensor:
        """The log marginal likelihood: Student-t for exact values if `freedom` is given, and otherwise Gaussian."""
        if self.sites is not None and self.intervals is not None:
            return self.conditional.log_evidence + self.sites.log_correction(self.intervals)
        return self.conditional.log_evidence if freedom is None else student.log_evidence(self.conditional, freedom)
