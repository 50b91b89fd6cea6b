"""`reproduce`: rerunning the paper's tables and figures."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from renyinp.errors import InputError, Notice, counted
from renyinp.method.streams import in_default_modes
from renyinp.paper.budget import SMOKE, budget_named
from renyinp.paper.catalogue import catalogue, choose, filtered
from renyinp.paper.estimate import Pending, estimate_time
from renyinp.paper.ledger import Ledger
from renyinp.paper.record import RECORDS_FOLDER, read_records
from renyinp.paper.reports.reproduction import write_report
from renyinp.paper.runner import Runner, locate
from renyinp.training.atomic import check_output_folder
from renyinp.training.cluster import Cluster
from renyinp.training.data.files import cache_folder
from renyinp.training.data.images import ImageData
from renyinp.training.trainer import OnProgress


@dataclass(frozen=True)
class Reproduction:
    report: Path | None
    """`report.md`, or None after a dry run."""
    pending: list[Pending]
    """After a dry run, each run that is left, with its steps and an estimate of its seconds."""


@in_default_modes
def reproduce(
    experiments: str | Sequence[str],
    out: str | PathLike[str],
    *,
    budget: str,
    only: str | Sequence[str] = (),
    steps: int | None = None,
    seeds: int | None = None,
    dry_run: bool = False,
    device: str = "auto",
    precision: str | None = None,
    data_dir: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
) -> Reproduction:
    """Rerun the paper's tables and figures, and write `report.md` in the folder `out`. Calling it again resumes.

    - `experiments`: "all", or names such as "table1" and "figure3".
    - `budget`: How much to train: "smoke" (minutes), "quick", "study", "fast", "fast32" or "paper" (in full).
    - `only`: Filters such as "np,rbf". A filter picks the runs that match all its words.
    - `steps`, `seeds`, `precision`: Overrule the budget's training steps, number of seeds, or precision on a GPU.
    - `dry_run`: Train nothing, and return the runs that are left as `pending`, with estimates of their time.
    - `device`, `data_dir`, `workers`, `scheduler`, `on_progress`: As for `train`.
      The smoke budget and a dry run download nothing.
    """
    folder = Path(out)
    chosen = budget_named(budget).changed(steps, seeds, precision)
    if not dry_run:
        check_output_folder(folder)
    if data_dir is not None and not Path(data_dir).is_dir():
        raise InputError(f"there is no data folder {data_dir}")
    cluster = Cluster(workers, scheduler)
    cluster.check_device(device)
    asked = choose(_listed(experiments), chosen)
    needs = filtered([need for experiment in asked for need in experiment.needs], _listed(only))
    on_disk = cache_folder() if data_dir is None else Path(data_dir)
    where = None if data_dir is None and not dry_run and chosen.name != SMOKE.name else on_disk
    runner = Runner(chosen, folder, device, where)
    located = locate(needs, chosen, where)
    left = runner.left(needs, located)
    if dry_run:
        return Reproduction(None, estimate_time(runner, left))
    runner.complete(left, cluster, on_progress)

    # The report keeps the sections that earlier commands put in this folder.
    shown = [each for each in catalogue(chosen).values() if each in asked or any(folder.glob(f"{each.name}.*"))]
    located |= locate([need for each in shown for need in each.needs], chosen, on_disk, quietly=True)
    records = read_records(folder / RECORDS_FOLDER)
    # A sample's scores outlive its files.
    for sample in (record.run.data for record in records if isinstance(record.run.data, ImageData)):
        official = sample.replace(sample=None)
        located[official] = located.get(official) or sample
    ledger = Ledger(records, chosen, located)
    if others := len(records) - len(ledger.used(shown)):
        message = f"the report leaves out {counted(others, 'finished run')} of another budget, length or data"
        warnings.warn(message, Notice, stacklevel=2)
    return Reproduction(write_report(shown, ledger, chosen, folder), [])


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
