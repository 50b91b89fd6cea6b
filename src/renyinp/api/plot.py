"""`plot`: a model's predictions of test tasks."""

from os import PathLike
from pathlib import Path

from renyinp.api.opening import AnyModel, file_of, held_out_source, opened
from renyinp.applied.inputs.observations.frames import Table
from renyinp.errors import check_range
from renyinp.method.streams import generator, in_default_modes
from renyinp.training.atomic import check_output_file
from renyinp.training.data.config import Data
from renyinp.training.data.images import Pictures
from renyinp.training.plots.canvas import canvas, check_format, shared_legend
from renyinp.training.plots.predictions import IMAGE_PANELS, draw_curve, draw_image


@in_default_modes
def plot(
    model: AnyModel,
    out: str | PathLike[str],
    data: Data | Table | None = None,
    *,
    tasks: int = 4,
    seed: int = 0,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> None:
    """Draw a model's predictions on some test tasks, in the .png, .pdf or .svg file `out`.

    A panel shows a task's context points and its truth, with the predicted mean, the 90% interval and latent draws.
    For images, it shows how the model completes them. The other arguments are as for `evaluate`.
    """
    check_range("tasks", tasks, 1, 24)
    check_format(Path(out))
    check_output_file(Path(out), file_of(model), data)
    trained = opened(model, device)
    config, source = held_out_source(trained, data, data_dir)
    drawn = source.whole(tasks, generator(seed, "test"))
    singles = [drawn.select(slice(index, index + 1)).trimmed() for index in range(tasks)]
    title = f"{trained.run.model.name} on {config.title}"
    if not trained.is_from_own_loop:
        title += f", trained with {trained.run.objective.title}"
    if isinstance(config, Pictures):
        with canvas(Path(out), 8, 0.6 + 1.35 * tasks) as figure:
            grid = figure.subplots(tasks, len(IMAGE_PANELS), squeeze=False)
            for row, task in zip(grid, singles, strict=True):
                draw_image(row, trained, task, seed)
            for axes, name in zip(grid[0], IMAGE_PANELS, strict=True):
                axes.set_title(name)
            figure.colorbar(grid[0, IMAGE_PANELS.index("std")].images[0], ax=grid, label="std", shrink=0.6)
            figure.suptitle(f"{title}; blue pixels are hidden")
        return
    outputs = config.units.outputs
    panels = [(task, output) for task in singles for output in range(outputs)]
    columns = min(len(panels), max(2, outputs))
    rows = -(-len(panels) // columns)
    with canvas(Path(out), max(6.5, 4.8 * columns), 0.7 + 2.6 * rows) as figure:
        for index, (task, output) in enumerate(panels, 1):
            draw_curve(figure.add_subplot(rows, columns, index), trained, config, task, output, seed)
        figure.suptitle(title)
        shared_legend(figure)
