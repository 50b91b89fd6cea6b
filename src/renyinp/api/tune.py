"""`tune`: choosing α, and the number of particles, on validation tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle
from os import PathLike
from pathlib import Path

import pandas as pd
import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.api.train import Result, train
from renyinp.errors import InputError, counted
from renyinp.method.objectives.objective import ALPHA_GRID, note_few_particles
from renyinp.method.streams import generator, in_default_modes
from renyinp.training.atomic import write_text
from renyinp.training.plots.canvas import GREY, PALETTE, canvas, shared_legend
from renyinp.training.plots.curves import draw_scores, mark_alphas
from renyinp.training.run import Run
from renyinp.training.scores.paired import paired
from renyinp.training.scores.task_particles import validation_lls
from renyinp.training.trained_network import load_network
from renyinp.training.trainer import OnProgress


@dataclass(frozen=True)
class Tuning:
    alpha: float
    """The α with the highest validation log-likelihood, averaged over the seeds."""
    best: Result
    """The run of the first seed at that α."""
    curve: pd.DataFrame
    """A row for each `alpha` and number of `particles`, with its `validation_ll`, and the `se` of that score's
    difference from the rows' mean. `difference` is from the best, with its paired 95% interval from `low` to `high`."""
    particles: int
    """The number of particles of the best run."""


@in_default_modes
def tune(
    run: Run,
    out: str | PathLike[str],
    *,
    alphas: Iterable[float | str] = ALPHA_GRID,
    particles: Iterable[int] | None = None,
    seeds: int = 1,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    tensorboard: bool = False,
    on_progress: OnProgress | None = None,
) -> Tuning:
    """Train `run` at each of the `alphas`, and choose the best α on validation tasks. Test tasks are never drawn.

    Given several numbers of `particles`, it tries every α with each.
    The result has the best `alpha` and `particles`, the `best` run, and the `curve` of validation log-likelihoods.
    The curve's intervals are over seeds. With one seed they are over tasks, which ignores the randomness of training.
    An α at which any run diverged is not chosen.

    `out` gets the runs, `alpha.csv` and `alpha.png`. Each α trains with `seeds` seeds. The rest is as for `train`.
    """
    checked = {run.objective.replace(alpha=alpha).alpha for alpha in alphas}
    grid = sorted(alpha for alpha in checked if isinstance(alpha, float))
    counts = sorted(set(particles or [run.objective.particles]))
    if len(grid) < len(checked) or len(grid) * len(counts) < 2:
        raise InputError("tune needs two or more numbers as alpha, or as particles; for anneal, use train")
    with_most = run.objective.replace(particles=counts[-1])
    if reason := with_most.ignores_alpha(run.build()):
        raise InputError(f"there is nothing to tune: alpha has no effect, since {reason}")
    note_few_particles([with_most])
    results = train(
        run.sweep(grid, seeds, counts),
        out,
        device=device,
        data_dir=data_dir,
        workers=workers,
        scheduler=scheduler,
        tensorboard=tensorboard,
        on_progress=on_progress,
    )
    by_setting = (results[start : start + seeds] for start in range(0, len(results), seeds))
    sound = [row for row in by_setting if all(result.diverged_at is None for result in row)]
    if not sound:
        raise InputError("runs diverged at every alpha, so there is none to choose")

    # Fresh tasks: those of training's own validation have already chosen each run's weights.
    source = run.data.source("validation", None if data_dir is None else Path(data_dir))
    tasks = source.sample(2 * run.training.validation_tasks, generator(0, "validation", 2))
    networks = (load_network(result.path, "auto" if scheduler else device).network for row in sound for result in row)
    scores = torch.stack([validation_lls(network, tasks).cpu() for network in networks]).view(len(sound), seeds, -1)
    curve = _curve([row[0].run for row in sound], scores.mean(2) if seeds > 1 else scores[:, 0])
    best = int(curve.validation_ll.argmax())
    tuning = Tuning(float(curve.alpha[best]), sound[best][0], curve, int(curve.particles[best]))
    write_text(Path(out) / "alpha.csv", curve.to_csv(index=False, lineterminator="\n"))
    _draw(Path(out) / "alpha.png", tuning, seeds)
    return tuning


def _curve(runs: list[Run], samples: Float[Tensor, "runs samples"]) -> pd.DataFrame:
    """The `Tuning.curve` of each run's scores over seeds, or over tasks."""
    # Every run has the same seeds and tasks, so what they share is no part of the comparison's uncertainty.
    error = (samples - samples.mean(0)).std(1) / samples.shape[1] ** 0.5
    behind = [paired(row.tolist()) for row in samples - samples[samples.mean(1).argmax()]]
    alphas = [run.objective.alpha for run in runs]
    curve = pd.DataFrame({"alpha": alphas, "validation_ll": samples.mean(1).tolist(), "se": error.tolist()})
    curve[["difference", "low", "high"]] = [(each.mean, each.low, each.high) for each in behind]
    return curve.assign(particles=[run.objective.particles for run in runs])


def _draw(path: Path, tuning: Tuning, seeds: int) -> None:
    run = tuning.best.run
    with canvas(path, 6.5, 4) as figure:
        axes = figure.add_subplot()
        for (count, rows), colour in zip(tuning.curve.groupby("particles"), cycle((GREY, *PALETTE)), strict=False):
            margins = list(rows.high - rows.difference)
            draw_scores(axes, list(rows.alpha), list(rows.validation_ll), margins, colour, f"K = {count}")
        mark_alphas(axes, tuning.alpha)
        axes.set_title(
            f"{run.model.name} on {run.data.title}, {run.objective.name}: {run.training.steps:,} steps, "
            f"{counted(seeds, 'seed')}; best α = {tuning.alpha:g}, with K = {tuning.particles}\n"
            f"Bands are 95% intervals of the distance from the best, over {'seeds' if seeds > 1 else 'tasks'}"
        )
        shared_legend(figure)
