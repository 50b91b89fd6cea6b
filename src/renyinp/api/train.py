"""`train`: runs on the paper's data, or on a user's own source."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from renyinp.errors import InputError, Notice, counted, notify
from renyinp.method.models import TABLE_MODEL
from renyinp.method.streams import in_default_modes
from renyinp.training.cluster import Cluster
from renyinp.training.finished import history_of
from renyinp.training.folder import Folder
from renyinp.training.run import Run
from renyinp.training.scores.weights import collapse
from renyinp.training.trainer import FinishedRun, OnProgress, sources_in, train_on

if TYPE_CHECKING:
    from renyinp.applied.models import TrainedModel

_STEPS_TO_JUDGE_A_LATENT = 500
"""Every latent starts out unused, so a shorter run is not said to have collapsed."""


class Result(FinishedRun):
    """How one run ended. A run that diverged has no model."""

    def load(self) -> "TrainedModel":
        """The run's model, which predicts from arrays and tables."""
        from renyinp.applied.models import load

        if self.diverged_at is not None:
            raise InputError(self.divergence)
        return load(self.path)


@in_default_modes
def train(
    runs: Run | Iterable[Run],
    out: str | PathLike[str],
    *,
    device: str = "auto",
    data_dir: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    tensorboard: bool = False,
    on_progress: OnProgress | None = None,
) -> list[Result]:
    """Train each run into a subfolder of `out`, and return a result for each, in order.

    Runs that differ only in seed, α or data train together, as one stack, which is faster than one by one.
    Calling it again resumes unfinished runs and skips finished ones.
    A result has the model's `path` and its `validation_ll`, and its `load()` returns the model.
    A run that diverges gets a `Notice`, and no model. A run whose latent has collapsed gets a `Notice` too.

    - `runs`: A `Run`, or several, such as those of `Run.sweep`.
    - `out`: The output folder.
    - `device`: "auto", "cpu", "cuda" or "cuda:N".
    - `data_dir`: The folder that holds the image data sets. Without it, they are downloaded.
    - `workers`: Share the stacks among this many local processes.
    - `scheduler`: The address of a Dask cluster, to share them among its workers.
    - `tensorboard`: Whether to log each run's history in its folder, with the extra `renyinp[tensorboard]`.
    - `on_progress`: A function that is called several times a second with a `Progress`. Its `runs` are the names of
      the runs in training, or the title of another stage of the work. `step` of its `steps` are done.
      Its `loss` and `validation_ll` are means over the runs, or NaN where there is none.
      Its `by_run` has each run's own `loss`, and its latest `validation_ll`, `ess` and `kl`.
    """
    cluster = Cluster(workers, scheduler)
    where = None if data_dir is None else Path(data_dir)
    listed = [runs] if isinstance(runs, Run) else list(runs)
    if any(run.model.name == TABLE_MODEL for run in listed):
        warnings.warn(f"only fit learns the GP of {TABLE_MODEL}; here it keeps its first guess", Notice, stacklevel=2)
    listed = [run.replace(data=run.data.located(where)) for run in listed]
    folder = Folder(Path(out), tensorboard=tensorboard)
    finished = train_on(listed, sources_in(where), folder, device, on_progress, cluster=cluster)
    _note_collapsed_latents(finished)
    return [Result(**vars(each)) for each in finished]


def _note_collapsed_latents(finished: list[FinishedRun]) -> None:
    """Judge each run at the validation whose weights it kept."""
    found = {}
    for result in finished:
        run = result.run
        kept = [each for each in history_of(result) if each["validation_ll"] == result.validation_ll]
        if kept and result.diverged_at is None and run.training.steps >= _STEPS_TO_JUDGE_A_LATENT:
            found[run.name] = collapse(kept[0].get("kl"), kept[0].get("log_weight_std"), run)
    if names := [name for name, evidence in found.items() if evidence]:
        others = f" and {counted(len(names) - 1, 'other run')}" * (len(names) > 1)
        notify(f"the latent has collapsed in {names[0]}{others}: {found[names[0]]}; diagnose shows more")
