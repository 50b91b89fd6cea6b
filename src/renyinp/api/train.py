"""`train`: runs on the paper's data, or on a user's own source."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from renyinp.errors import InputError, Notice
from renyinp.method.models import TABLE_MODEL
from renyinp.method.streams import in_default_modes
from renyinp.training.cluster import Cluster
from renyinp.training.folder import Folder
from renyinp.training.run import Run
from renyinp.training.trainer import FinishedRun, OnProgress, sources_in, train_on

if TYPE_CHECKING:
    from renyinp.applied.models import TrainedModel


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
    on_progress: OnProgress | None = None,
) -> list[Result]:
    """Train each run into a subfolder of `out`, and return a result for each, in order.

    Runs that differ only in seed, α or data train together, as one stack, which is faster than one by one.
    Calling it again resumes unfinished runs and skips finished ones.
    A result has the model's `path` and its `validation_ll`, and its `load()` returns the model.
    A run that diverges gets a `Notice`, and no model.

    - `runs`: A `Run`, or several, such as those of `Run.sweep`.
    - `out`: The output folder.
    - `device`: "auto", "cpu", "cuda" or "cuda:N".
    - `data_dir`: The folder that holds the image data sets. Without it, they are downloaded.
    - `workers`: Share the stacks among this many local processes.
    - `scheduler`: The address of a Dask cluster, to share them among its workers.
    - `on_progress`: A function that is called several times a second with a `Progress`. Its `runs` are the names of
      the runs in training, or the title of another stage of the work. `step` of its `steps` are done.
      Its `loss` and `validation_ll` are means over the runs, or NaN where there is none.
    """
    cluster = Cluster(workers, scheduler)
    where = None if data_dir is None else Path(data_dir)
    listed = [runs] if isinstance(runs, Run) else list(runs)
    if any(run.model.name == TABLE_MODEL for run in listed):
        warnings.warn(f"only fit learns the GP of {TABLE_MODEL}; here it keeps its first guess", Notice, stacklevel=2)
    listed = [run.replace(data=run.data.located(where)) for run in listed]
    finished = train_on(listed, sources_in(where), Folder(Path(out)), device, on_progress, cluster=cluster)
    return [Result(**vars(each)) for each in finished]
