"""An experiment's figure as a PNG."""

from pathlib import Path

from matplotlib.axes import Axes

from renyinp.method.streams import generator
from renyinp.method.tasks import Tasks
from renyinp.paper.layout import Cell, Chart, Charts, Gallery
from renyinp.paper.ledger import Ledger
from renyinp.paper.reports.latents import draw_analytic_example, draw_priors
from renyinp.paper.reports.tables import absence, data_title, describe_budget
from renyinp.training.data import DataConfig
from renyinp.training.plots.canvas import GREY, PALETTE, canvas, shared_legend
from renyinp.training.plots.curves import draw_alpha_curve, draw_scores
from renyinp.training.plots.predictions import draw_curve
from renyinp.training.trained_network import MODEL_FILE, TrainedNetwork, load_network


def draw_charts(figure: Charts, ledger: Ledger, path: Path) -> None:
    rows = -(-len(figure.charts) // figure.columns)
    with canvas(path, 4 * figure.columns, 0.6 + 3.1 * rows) as picture:
        for index, chart in enumerate(figure.charts, 1):
            _draw_chart(picture.add_subplot(rows, figure.columns, index), chart, ledger)
        picture.suptitle(figure.heading)
        shared_legend(picture)


def draw_gallery(figure: Gallery, ledger: Ledger, runs: Path, path: Path) -> None:
    """Draw each panel's prediction of one test task. `runs` is the folder of the trained models."""
    data = figure.trial.data(ledger.data(figure.panels[0].setting))
    task = _one_task(data, figure.context)
    rows = len(figure.panels) // 2 + figure.latents
    with canvas(path, 10, 0.7 + (3.4 if figure.latents else 2.4) * rows) as picture:
        grid = picture.subplots(rows, 2, squeeze=False)
        models: list[tuple[str, TrainedNetwork]] = []
        for axes, (title, setting) in zip(grid[figure.latents :].flat, figure.panels, strict=True):
            estimate = ledger.estimate(cell := Cell(setting))
            files = [runs / record.run.name / MODEL_FILE for record in estimate.records] if estimate else []
            if not estimate or not (files := [file for file in files if file.exists()]):
                _leave_empty(axes, title, "no model here" if estimate else absence(cell, ledger))
                continue
            models.append((title, load_network(files[0], device="cpu")))
            draw_curve(axes, models[-1][1], data, task)
            axes.set_title(f"{title} ({describe_budget(estimate, seeds=False)})")
        picture.suptitle(f"{figure.heading}: {data.title}")
        shared_legend(picture)
        if figure.latents:
            draw_analytic_example(grid[0, 1])
            if models:
                draw_priors(grid[0, 0], models, task.context)
            else:
                _leave_empty(grid[0, 0], "Trained: q(z | C)", "not run")


def _draw_chart(axes: Axes, chart: Chart, ledger: Ledger) -> None:
    first = chart.lines[0].points[0][1]
    title = f"{chart.title} on {data_title(first, ledger)}"
    drawn = None
    for line, colour in zip(chart.lines, PALETTE, strict=False):
        found = {at: estimate for at, cell in line.points if (estimate := ledger.estimate(cell)) and estimate.by_seed}
        if not found:
            continue
        drawn = min(found.values(), key=lambda estimate: len(estimate.by_seed))
        curve = list(found), [each.mean for each in found.values()], [each.std for each in found.values()]
        if chart.x == "α":
            draw_alpha_curve(axes, *curve, line.label)
        else:
            draw_scores(axes, *curve, colour, line.label)
    if drawn:
        axes.set(title=f"{title}\n{describe_budget(drawn)}", xlabel=chart.x, ylabel=chart.y)
    else:
        _leave_empty(axes, title, absence(first, ledger))


def _one_task(data: DataConfig, context: int) -> Tasks:
    sizes = data.sizes.replace(min_context=context, max_context=context)
    return data.replace(sizes=sizes).source("test").whole(1, generator(0, "test")).trimmed()


def _leave_empty(axes: Axes, title: str, reason: str) -> None:
    axes.set(title=title, xticks=[], yticks=[])
    axes.text(0.5, 0.5, reason, color=GREY, ha="center", va="center", transform=axes.transAxes)
