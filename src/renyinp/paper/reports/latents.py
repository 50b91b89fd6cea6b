"""Two-dimensional latent distributions: those of trained NPs, and the analytic example of A.8."""

import math
from collections.abc import Sequence

import torch
from matplotlib.axes import Axes
from torch import Tensor

from renyinp.method.distributions import Gaussian
from renyinp.method.tasks import Points
from renyinp.training.devices import device_of
from renyinp.training.plots.canvas import GREY, PALETTE
from renyinp.training.trained_network import TrainedNetwork

_CORRELATION = 0.9


def mean_field_variance(alpha: float, correlation: float) -> float:
    """The variance of the factorised Gaussian that is closest, in Rényi's α, to a correlated one of variance 1.

    A.8's Σ is the precision matrix, whose diagonal is 1 / (1 − correlation²).

    >>> [round(mean_field_variance(alpha, 0.9), 2) for alpha in (1, 0.7)]
    [0.19, 0.28]
    """
    ratio = (2 * alpha - 1 + math.sqrt(1 - 4 * alpha * (1 - alpha) * correlation**2)) / (2 * alpha)
    return (1 - correlation**2) / ratio


def draw_analytic_example(axes: Axes) -> None:
    covariance = torch.tensor([[1, _CORRELATION], [_CORRELATION, 1]])
    _outline(axes, torch.zeros(2), torch.linalg.cholesky(covariance), GREY, "true posterior")
    for alpha, colour in zip((1, 0.7, 0.3), PALETTE, strict=False):
        variance = mean_field_variance(alpha, _CORRELATION)
        _outline(
            axes,
            torch.zeros(2),
            variance**0.5 * torch.eye(2),
            colour,
            f"α = {alpha}: variance {variance:.2f}",
        )
    _finish(axes, f"A.8: factorised fits at correlation {_CORRELATION} (2σ)")


def draw_priors(axes: Axes, models: Sequence[tuple[str, TrainedNetwork]], context: Points) -> None:
    for (title, model), colour in zip(models, PALETTE, strict=False):
        given = context.map(lambda part, model=model: part.to(device_of(model.network)))  # type: ignore[misc]
        with torch.no_grad():
            prior = model.network.factors(given, given.query, None).prior
        assert isinstance(prior, Gaussian)
        mean = prior.mean[0].cpu()
        std = prior.std[0].cpu()
        _outline(axes, mean, std.diag(), colour, f"{title}: std {std[0]:.2f}, {std[1]:.2f}")
    _finish(axes, "Trained: q(z | C) (2σ)")


def _outline(axes: Axes, mean: Tensor, root: Tensor, colour: str, label: str) -> None:
    angle = torch.linspace(0, math.tau, 200)
    axes.plot(*(mean[:, None] + 2 * root @ torch.stack([angle.cos(), angle.sin()])), color=colour, label=label)


def _finish(axes: Axes, title: str) -> None:
    axes.set(title=title, xlabel="z₁", ylabel="z₂")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.05)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, frameon=False, fontsize=8)
