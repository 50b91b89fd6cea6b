"""`tune`: choosing α on validation tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd
import torch

from renyinp.api.train import Result, train
from renyinp.errors import InputError, counted
from renyinp.method.objectives.objective import ALPHA_GRID, note_few_particles
from renyinp.method.streams import generator, in_default_modes
from renyinp.training.atomic import write_text
from renyinp.training.plots.canvas import canvas, shared_legend
from renyinp.training.plots.curves import draw_alpha_curve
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
    """A row for each `alpha`, with its `validation_ll`, and the `se` of that score's difference from the mean over α.
    `difference` is from the best α, with its paired 95% interval from `low` to `high`."""


@in_default_modes
def tune(
    run: Run,
    out: str | PathLike[str],
    *,
    alphas: Iterable[float | str] = ALPHA_GRID,
    seeds: int = 1,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
) -> Tuning:
    """Train `run` at each of the `alphas`, and choose the best α on validation tasks. Test tasks are never drawn.

    The result has the best `alpha`, the `best` run, and the `curve` of validation log-likelihood against α.
    The curve's intervals are over seeds. With one seed they are over tasks, which ignores the randomness of training.
    An α at which any run diverged is not chosen.

    `out` gets the runs, `alpha.csv` and `alpha.png`. Each α trains with `seeds` seeds. The rest is as for `train`.
    """
    checked = {run.objective.replace(alpha=alpha).alpha for alpha in alphas}
    grid = sorted(alpha for alpha in checked if isinstance(alpha, float))
    if len(grid) < max(2, len(checked)):
        raise InputError("tune needs two or more numbers as alpha; for anneal, use train")
    if reason := run.objective.ignores_alpha(run.build()):
        raise InputError(f"there is nothing to tune: alpha has no effect, since {reason}")
    note_few_particles([run.objective])
    results = train(
        run.sweep(grid, seeds),
        out,
        device=device,
        data_dir=data_dir,
        workers=workers,
        scheduler=scheduler,
        on_progress=on_progress,
    )
    by_alpha = {alpha: results[at * seeds : (at + 1) * seeds] for at, alpha in enumerate(grid)}
    sound = {alpha: row for alpha, row in by_alpha.items() if all(result.diverged_at is None for result in row)}
    if not sound:
        raise InputError("runs diverged at every alpha, so there is none to choose")

    # Fresh tasks: those of training's own validation have already chosen each run's weights.
    source = run.data.source("validation", None if data_dir is None else Path(data_dir))
    tasks = source.sample(2 * run.training.validation_tasks, generator(0, "validation", 2))
    networks = (
        load_network(result.path, device="auto" if scheduler else device).network
        for row in sound.values()
        for result in row
    )
    scores = torch.stack([validation_lls(network, tasks).cpu() for network in networks]).view(len(sound), seeds, -1)
    samples = scores.mean(2) if seeds > 1 else scores[:, 0]
    # Every α has the same seeds and tasks, so what they share is no part of the comparison's uncertainty.
    error = (samples - samples.mean(0)).std(1) / samples.shape[1] ** 0.5
    best = int(samples.mean(1).argmax())
    alpha = list(sound)[best]
    behind = [paired(row.tolist()) for row in samples - samples[best]]
    curve = pd.DataFrame({"alpha": list(sound), "validation_ll": samples.mean(1).tolist(), "se": error.tolist()})
    curve[["difference", "low", "high"]] = [(each.mean, each.low, each.high) for each in behind]

    write_text(Path(out) / "alpha.csv", curve.to_csv(index=False, lineterminator="\n"))
    with canvas(Path(out) / "alpha.png", 6.5, 4) as figure:
        axes = figure.add_subplot()
        label = f"mean, with the 95% interval of its distance from the best, over {'seeds' if seeds > 1 else 'tasks'}"
        draw_alpha_curve(axes, list(sound), list(curve.validation_ll), list(curve.high - curve.difference), label)
        trained = results[0].run
        axes.set_title(
            f"{trained.model.name} on {trained.data.title}, {trained.objective.name}: "
            f"{trained.training.steps:,} steps, {counted(seeds, 'seed')}; best α = {alpha:g}"
        )
        shared_legend(figure)
    return Tuning(alpha, sound[alpha][0], curve)
