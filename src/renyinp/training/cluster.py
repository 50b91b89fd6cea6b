"""Sharing stacks out among the workers of a Dask cluster. Dask is imported only when one is asked for.

The output folder is all the state that there is. A stack that a dead worker leaves is simply run again, and
resumes from its checkpoint; one that has finished is skipped. So nothing is lost, or done twice.
"""

import logging
import os
import queue
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from renyinp.errors import InputError, Notice, check_range
from renyinp.training.devices import choose_device
from renyinp.training.loop import OnProgress, Progress
from renyinp.training.run import Run

Work = Callable[[list[Run], str, OnProgress | None], None]
"""A function that trains a stack of runs on the named device, and may report its progress."""

MAX_WORKERS = 256
_CONNECT_SECONDS = 10
_REPORT_SECONDS = 1.0
_AGAIN = "the same command starts again, and resumes any training"
_ONE_AT_A_TIME = threading.Lock()
"""Building a network borrows torch's global generator, so a worker's threads must not train side by side."""


@dataclass(frozen=True)
class Cluster:
    """Where stacks train: on `workers` local processes, on the cluster at `scheduler`, or else in this process."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise InputError("give either --workers or --scheduler, not both")
        if self.workers is not None:
            check_range("workers", self.workers, 1, MAX_WORKERS)
        if self.scheduler is not None and not self.scheduler.strip():
            raise InputError("the scheduler's address is empty; give one such as tcp://HOST:8786")

    @property
    def is_used(self) -> bool:
        return self.workers is not None or self.scheduler is not None

    def check_device(self, device: str) -> None:
        """Another cluster's machines may have GPUs that this one lacks."""
        if self.scheduler is None or device != "cuda":
            choose_device(device)

    def run(
        self, work: Work, stacks: list[list[Run]], folder: Path, device: str, on_progress: OnProgress | None
    ) -> None:
        if not self.is_used or not stacks:
            for stack in stacks:
                work(stack, device, on_progress)
            return
        gpus = torch.cuda.device_count() if self.workers and device in ("auto", "cuda") else 0
        workers = min(self.workers or 0, gpus or MAX_WORKERS, sum(map(len, stacks)))
        threads = workers and max(1, torch.get_num_threads() // workers)
        with self._client(workers) as client, _marker(folder) as marker:
            stacks = split(stacks, workers or len(client.nthreads()))
            reports: queue.SimpleQueue[Progress] = queue.SimpleQueue()
            client.subscribe_topic(marker.name, lambda event: reports.put(Progress(tuple(event[1][0]), *event[1][1:])))
            jobs = [client.submit(_Job(work, stack, marker, device, gpus, threads), pure=False) for stack in stacks]
            _wait(jobs, reports, on_progress)

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Yield `work(item)` for each item, in order. Only a few are in flight at once, so memory stays flat."""
        if not self.is_used:
            yield from map(work, items)
            return
        with self._client(self.workers or 0) as client:
            jobs: deque[Any] = deque()
            for item in items:
                jobs.append(client.submit(partial(work, item), pure=False))
                if len(jobs) > 2 * len(client.nthreads()):
                    yield jobs.popleft().result()
            while jobs:
                yield jobs.popleft().result()

    @contextmanager
    def _client(self, workers: int) -> Iterator[Any]:
        try:
            from distributed import Client, KilledWorker, LocalCluster
        except ModuleNotFoundError:
            raise InputError("--workers and --scheduler need Dask: pip install 'renyinp[dask]'") from None
        with ExitStack() as held:
            # Dask sets its workers' variables, such as OMP_NUM_THREADS, in this process.
            held.enter_context(patch.dict(os.environ))
            where = self.scheduler or held.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                )
            )
            try:
                client = held.enter_context(Client(where, timeout=_CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError):
                raise InputError(f"no Dask scheduler answers at {where}; give one such as tcp://HOST:8786") from None
            try:
                if self.scheduler and not client.nthreads():
                    warnings.warn("the cluster has no workers yet; waiting for them", Notice, stacklevel=2)
                yield client
            except Exception as error:
                # Dask reports a lost scheduler as one of several errors, depending on what was under way.
                if client.status != "running":
                    raise InputError(f"the Dask scheduler stopped answering; {_AGAIN}") from None
                if isinstance(error, KilledWorker | CancelledError):
                    raise InputError(f"the cluster lost some work, perhaps for want of memory; {_AGAIN}") from None
                raise


def split(stacks: list[list[Run]], workers: int) -> list[list[Run]]:
    """Halve the largest stacks until no worker is idle.

    >>> split([[1, 2, 3, 4, 5], [6]], 4)
    [[4, 5], [1, 2], [6], [3]]
    """
    stacks = sorted(stacks, key=len, reverse=True)
    while len(stacks) < workers and (half := (len(stacks[0]) + 1) // 2) < len(stacks[0]):
        stacks = sorted([*stacks[1:], stacks[0][:half], stacks[0][half:]], key=len, reverse=True)
    return stacks


@contextmanager
def _marker(folder: Path) -> Iterator[Path]:
    """A file by which a worker can tell that it sees the same folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".cluster-") as file:
        yield Path(file.name).resolve()


@dataclass(frozen=True)
class _Job:
    work: Work
    stack: list[Run]
    marker: Path
    device: str
    gpus: int
    threads: int

    def __call__(self) -> list[str]:
        """Do the work on a Dask worker, and return the notices that it raised."""
        from distributed import get_worker

        worker = get_worker()
        reported = 0.0
        if not self.marker.exists():
            raise InputError(f"a worker can't see {self.marker.parent}; put the output on a disk that all share")

        def report(progress: Progress) -> None:
            nonlocal reported
            if time.monotonic() - reported > _REPORT_SECONDS or progress.step == progress.steps:
                worker.log_event(self.marker.name, list(progress))
                reported = time.monotonic()

        with _ONE_AT_A_TIME, warnings.catch_warnings(record=True, action="always", category=Notice) as raised:
            for run in self.stack:
                for part in (run.model, run.data, run.objective):
                    # A user's own class arrives by value, and has not joined its family here.
                    part.members[part.name] = type(part)
            if self.threads:
                torch.set_num_threads(self.threads)
            self.work(self.stack, f"cuda:{int(worker.name) % self.gpus}" if self.gpus else self.device, report)
        return [str(each.message) for each in raised if each.category is Notice]


def _wait(jobs: list[Any], reports: "queue.SimpleQueue[Progress]", on_progress: OnProgress | None) -> None:
    """Let every stack end, even after one has failed, and then raise the first failure."""
    while not all(job.done() for job in jobs) or not reports.empty():
        try:
            progress = reports.get(timeout=0.1)
        except queue.Empty:
            continue
        if on_progress:
            on_progress(progress)
    for message in (message for job in jobs for message in job.result()):
        warnings.warn(message, Notice, stacklevel=2)
