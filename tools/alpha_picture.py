"""Draws docs/alpha.png, the README's picture of how α shares the gradient among the particles.

The model is small enough to write out: z holds the four coefficients of a curve, under a standard normal prior.
The proposal is a poor guess at the posterior, as it is early in training.
"""

from pathlib import Path

import torch
from matplotlib.axes import Axes
from torch import Tensor
from torch.distributions import Normal

from renyinp import renyi_bound
from renyinp.training.plots.canvas import BLUE, GREY, ORANGE, canvas

PARTICLES = 32
NOISE_STD = 0.3
TRUE_Z = torch.tensor([0.9, 0.3, -0.6, 0.4])
GRID = torch.linspace(-2, 2, 200)
TITLES = {
    1.0: "α = 1, the ELBO\nAll particles count alike",
    0.7: "α = 0.7, the paper's choice\nThe better fits count more",
    0.0: "α = 0, importance weighting\nThe best fits take nearly all",
}


def curves(z: Tensor, x: Tensor) -> Tensor:
    """The curve of each z, at the places x."""
    return z @ torch.stack([x.sin(), x.cos(), (2 * x).sin(), (2 * x).cos()])


def gradient_shares(log_weights: Tensor, alpha: float) -> Tensor:
    """The derivative of the bound by each particle's log-weight. The shares add up to 1."""
    return torch.func.grad(renyi_bound)(log_weights, alpha)


def draw_particles(axes: Axes, z: Tensor, shares: Tensor) -> None:
    """Each particle's curve in faint grey, under a line whose width is in proportion to its share."""
    for curve, share in zip(curves(z, GRID), shares.tolist(), strict=True):
        axes.plot(GRID, curve, color=GREY, linewidth=0.4, alpha=0.25)
        axes.plot(GRID, curve, color=BLUE, linewidth=16 * share, alpha=0.8, solid_capstyle="butt")
    axes.set(xticks=[], yticks=[], xlabel=f"The best particle's share: {shares.max():.0%}")


def main() -> None:
    torch.manual_seed(0)
    x = torch.linspace(-1.8, 1.8, 8)
    y = Normal(curves(TRUE_Z, x), NOISE_STD / 2).sample()

    prior, proposal = Normal(0.0, 1.0), Normal(0.6 * TRUE_Z, 0.4)
    z = proposal.sample((PARTICLES,))
    log_likelihood = Normal(curves(z, x), NOISE_STD).log_prob(y).sum(-1)
    log_weights = log_likelihood + (prior.log_prob(z) - proposal.log_prob(z)).sum(-1)

    with canvas(Path(__file__).parents[1] / "docs/alpha.png", 8.4, 3.2) as figure:
        for axes, (alpha, title) in zip(figure.subplots(1, len(TITLES)), TITLES.items(), strict=True):
            draw_particles(axes, z, gradient_shares(log_weights, alpha))
            axes.scatter(x, y, color=ORANGE, edgecolor="black", zorder=3)
            axes.set_title(title)
        figure.supxlabel(
            f"Dots are data. Each line is one of {PARTICLES} particles, as thick as its share of the gradient.",
            fontsize="large",
        )


if __name__ == "__main__":
    main()
