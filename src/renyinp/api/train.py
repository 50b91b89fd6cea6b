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
    """Train each run into a subfolder of `out`, and return their results in order.

    Runs that differ only in seed, α or data train together as one stack. Calling it again resumes
    unfinished runs and skips finished ones. A run that diverges raises a `Notice` and gets no model.
    `workers` shares the stacks among that many local processes, and `scheduler` among those of a Dask cluster.
    """
    cluster = Cluster(workers, scheduler)
    where = None if data_dir is None else Path(data_dir)
    listed = [runs] if isinstance(runs, Run) else list(runs)
    if any(run.model.name == TABLE_MODEL for run in listed):
        warnings.warn(f"only fit learns the GP of {TABLE_MODEL}; here it keeps its first guess", Notice, stacklevel=2)
    listed = [run.replace(data=run.data.located(where)) for run in listed]
    finished = train_on(listed, sources_in(where), Folder(Path(out)), device, on_progress, cluster=cluster)
    return [Result(**vars(each)) for each in finished]
