"""`results`: which of the paper's claims held in some finished runs."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.request import pathname2url

from renyinp.errors import InputError
from renyinp.paper.budget import FAST, FAST_32, PAPER, STUDY, Budget
from renyinp.paper.catalogue import catalogue
from renyinp.paper.ledger import Ledger
from renyinp.paper.record import RECORDS_FOLDER, RunRecord, read_records
from renyinp.paper.reports.evidence import SHOWN_BUDGETS, evidence, runs_frame
from renyinp.paper.reports.study import NO_STUDY, draw_study
from renyinp.paper.runner import Runner
from renyinp.paper.setting import HARE_LYNX, TEST
from renyinp.paper.study import ledgers_of
from renyinp.training.atomic import write_text
from renyinp.training.data.table import TableData
from renyinp.training.finished import each_once, finished_runs
from renyinp.training.folder import OUTCOME_FILE
from renyinp.training.scores.test_tasks import DEFAULT_TASKS
from renyinp.training.trainer import FinishedRun


def results_page(
    folders: Sequence[Path],
    plot: Path | None = None,
    device: str = "auto",
    data_dir: Path | None = None,
    home: Path = Path(),
    list_of_runs: Path | None = None,
) -> str:
    """A Markdown page on the paper's claims, from folders of records or the outputs of `reproduce` or `train`.

    `plot` draws the comparisons, and `list_of_runs` takes the list of runs as CSV.
    The page links to both from the folder `home`.
    """
    found = [(folder, ended) for folder in folders for ended in _runs_in(folder)]
    # Where two folders hold the same run, the record with more trials counts.
    runs = each_once(sorted(found, key=lambda pair: -len(pair[1].trials) if isinstance(pair[1], RunRecord) else 0))
    if plot is not None and all(
        isinstance(each, FinishedRun) and _budget_of(each) not in (PAPER, FAST_32, FAST, STUDY) for each in runs
    ):
        raise InputError(NO_STUDY)
    records = [each if isinstance(each, RunRecord) else _scored(each, device, data_dir) for each in runs]
    if plot is not None:
        draw_study(plot, ledgers_of(records))
    if list_of_runs is not None:
        write_text(list_of_runs, runs_frame(records).to_csv(index=False, lineterminator="\n"))
    return evidence(records, _address(plot, home), _address(list_of_runs, home))


def _address(path: Path | None, home: Path) -> str | None:
    return None if path is None else pathname2url(os.path.relpath(path, home))


def _runs_in(folder: Path) -> Sequence[RunRecord | FinishedRun]:
    home = folder / RECORDS_FOLDER if (folder / RECORDS_FOLDER).is_dir() else folder
    if any(path.name != OUTCOME_FILE for path in home.glob("*.json")):
        return read_records(home)
    results = [result for result in finished_runs([folder]) if not isinstance(result.run.data, TableData)]
    if not results:
        raise InputError(f"{folder} holds no records of runs, and no finished run of train")
    return results


def _scored(result: FinishedRun, device: str, data_dir: Path | None) -> RunRecord:
    """A record for a run of `train`, which leaves none. It is scored on the test tasks that `reproduce` would use."""
    trials = [TEST, HARE_LYNX] if result.run.data.name == "lotka-volterra" else [TEST]
    return Runner(_budget_of(result), result.folder, device, data_dir).scored(result, trials)


def _budget_of(result: FinishedRun) -> Budget:
    """The budget that a run belongs to. A run that is none of the paper's gets the test tasks of `evaluate`."""
    for budget in SHOWN_BUDGETS:
        if Ledger([], budget, any_steps=True).has_a_place_for(result.run, catalogue(budget).values()):
            return budget
    return replace(PAPER, test_tasks=DEFAULT_TASKS)
