"""Drawing what a model predicts for one task: a curve with its band, or a completed image."""

from collections.abc import Sequence

import torch
from matplotlib.axes import Axes
from torch import Tensor

from renyinp.method.distributions import Predictive
from renyinp.method.tasks import Points, Query, Tasks
from renyinp.training.data import DataConfig
from renyinp.training.particles import PARTICLES, prior_particles
from renyinp.training.plots.canvas import BLUE, GREY, RED
from renyinp.training.scores.metrics import INTERVAL
from renyinp.training.trained_network import TrainedNetwork

IMAGE_PANELS = ("truth", "context", "mean", "std", "latent draw 1", "latent draw 2")
_CURVE_POINTS = 300
_DRAWS = 8


def draw_curve(
    axes: Axes, model: TrainedNetwork, data: DataConfig, task: Tasks, output: int = 0, seed: int = 0
) -> None:
    """Draw one output's prediction against the first input, for a batch of one task."""
    context, truth = task
    # A source's targets may come in any order.
    order = truth.x[0, :, 0].argsort(stable=True)
    truth = truth.map(lambda part: part[:, order])
    x = truth.x[truth.present]
    if x.shape[-1] == 1:
        x = torch.linspace(x.min(), x.max(), _CURVE_POINTS, dtype=x.dtype)[:, None]
    predictive = _predictive(model, context, x, seed)
    along = data.units.x.along(x)
    low, high = predictive.quantile(INTERVAL)[..., output]
    axes.fill_between(along, low, high, color=BLUE, alpha=0.18, linewidth=0, label="90% interval")
    if len(predictive.particles.mean) > 1 and not data.links:
        draws = predictive.restore(predictive.particles.mean)[:_DRAWS, :, output].T
        axes.plot(along, draws, color=BLUE, alpha=0.4, linewidth=0.5)[0].set_label("latent draws")
    axes.plot(along, predictive.mean[:, output], color=BLUE, linewidth=1.6, label="mean")
    axes.plot(*_observed(truth, data, output), color=GREY, linewidth=1, linestyle="--", label="truth")
    axes.scatter(*_observed(context, data, output), color=RED, s=14, zorder=3, label="context")
    axes.set(xlabel=data.columns[0][data.axis], ylabel=data.columns[1][output])


def draw_image(row: Sequence[Axes], model: TrainedNetwork, task: Tasks, seed: int = 0) -> None:
    """Draw the `IMAGE_PANELS` of a batch of one task whose targets are the whole image."""
    context, truth = task
    height, width = (len(axis.unique()) for axis in truth.x[0].T)
    predictive = _predictive(model, context, truth.x[0], seed)
    given = context.y.new_tensor([-0.35, -0.25, 0.1]).repeat(height, width, 1)
    rows, columns = ((context.x[context.present] + 1) * torch.tensor([height - 1, width - 1]) / 2).round().long().T
    given[rows, columns] = context.y[context.present].expand(-1, 3)
    draws = predictive.particles.mean
    pictures = [truth.y[0], given, predictive.mean, predictive.std.mean(-1), draws[0], draws[-1]]
    for axes, title, picture in zip(row, IMAGE_PANELS, pictures, strict=True):
        if title == "std":
            axes.imshow(picture.view(height, width), cmap="magma", vmin=0, vmax=0.5)
        else:
            axes.imshow((picture.reshape(height, width, -1).expand(-1, -1, 3) + 0.5).clamp(0, 1))
        axes.set_axis_off()


def _predictive(model: TrainedNetwork, context: Points, x: Tensor, seed: int) -> Predictive:
    query = Query(x[None], torch.ones(1, len(x), dtype=torch.bool))
    likelihood = prior_particles(model.network, context.cleaned(), query, PARTICLES, seed)
    units = model.run.data.units
    return units.predictive(likelihood.map(lambda part: part.squeeze(-3)), units.with_exposure_restored(x))


def _observed(points: Points, data: DataConfig, output: int) -> tuple[Tensor, Tensor]:
    (_, y, mask), _ = data.units.restored(points)
    return data.units.x.along(points.x[mask[..., output]]), y[mask[..., output]][:, output]
