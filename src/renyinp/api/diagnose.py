"""`diagnose`: what a model's bound and latent are doing."""

from os import PathLike
from pathlib import Path

from renyinp.api.opening import AnyModel, file_of, held_out_source, opened
from renyinp.errors import InputError, check_range
from renyinp.method.streams import generator, in_default_modes
from renyinp.training.atomic import check_output_file
from renyinp.training.data.config import Data
from renyinp.training.plots.canvas import Plot, check_format
from renyinp.training.plots.diagnosis import draw_diagnosis
from renyinp.training.scores.diagnosis import Diagnosis, diagnosis_of
from renyinp.training.scores.task_particles import MAX_TASKS


@in_default_modes
def diagnose(
    model: AnyModel,
    data: Data | None = None,
    *,
    alpha: float | None = None,
    particles: int | None = None,
    tasks: int = 512,
    plot: Plot = None,
    seed: int = 0,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
) -> Diagnosis:
    """Show what the bound is doing, on validation tasks. Print the result for a report that ends with a verdict.

    The result has `kl`, `active_units`, `latent_units` and `verdict`, and four data frames. `ess` has the weights'
    effective sample size by α, and `bound` the bound by α and K. `calibration` has the coverage of central intervals,
    and `by_context` the target log-likelihood by the number of context points.

    - `alpha`, `particles`: The α and the K to judge. The defaults are those of the model's objective.
    - `plot`: A picture file, or a matplotlib figure, for the four tables.
    - `model`, `data`, `tasks`, `seed`, `device`, `data_dir`: As for `evaluate`.
    """
    check_range("tasks", tasks, 2, MAX_TASKS)
    sheet = Path(plot) if isinstance(plot, str | PathLike) else plot
    if isinstance(sheet, Path):
        check_format(sheet)
        check_output_file(sheet, file_of(model), data)
    trained = opened(model, device)
    run = trained.run
    if run.data.domain == "table":
        raise InputError("diagnose is for a model from train, or from your own loop; check a fit with score")
    if alpha is None:
        alpha = run.objective.alpha_at(max(0, trained.step - 1), run.training.steps)
    objective = run.objective.replace(alpha=alpha, **{} if particles is None else {"particles": particles})
    config, source = held_out_source(trained, data, data_dir, "validation")
    drawn = source.sample(tasks, generator(seed, "validation", 4))
    found = diagnosis_of(trained, objective, drawn, f"{run.model.name} on {config.title}", seed)
    if sheet is not None:
        draw_diagnosis(sheet, found)
    return found
