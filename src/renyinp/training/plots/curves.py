"""A score against a setting, with its uncertainty."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from renyinp.training.plots.canvas import BLUE, GREY, RED


def draw_scores(
    axes: Axes, at: Sequence[float], mean: Sequence[float], spread: Sequence[float], colour: str, label: str
) -> None:
    middle = np.array(mean)
    half = np.nan_to_num(np.array(spread))
    axes.fill_between(at, middle - half, middle + half, color=colour, alpha=0.2, linewidth=0)
    axes.plot(at, middle, color=colour, marker="o", markersize=3, label=label)


def draw_alpha_curve(
    axes: Axes, alphas: Sequence[float], mean: Sequence[float], spread: Sequence[float], label: str
) -> None:
    """Validation LL by α, with the best α and the KL divergence's α = 1 marked."""
    draw_scores(axes, alphas, mean, spread, GREY, label)
    mark_alphas(axes, alphas[int(np.nanargmax(mean))])


def mark_alphas(axes: Axes, best: float) -> None:
    axes.axvline(1, color=BLUE, linestyle=":", label="α = 1 (KL)")
    axes.axvline(best, color=RED, linestyle="--", label="best α")
    axes.set(xlabel="α", ylabel="validation LL")
