"""From records to the numbers in a cell: means over seeds, paired tests and ranks."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import scipy

from renyinp.paper.budget import PAPER, Budget
from renyinp.paper.layout import Block, Cell, Experiment
from renyinp.paper.record import RunRecord
from renyinp.paper.setting import Setting
from renyinp.training.data import DataConfig
from renyinp.training.devices import Precision
from renyinp.training.run import Run
from renyinp.training.scores.paired import Difference, paired


@dataclass(frozen=True)
class Estimate:
    """A cell's score over seeds, from the records of runs that differ in their seed alone."""

    records: tuple[RunRecord, ...]
    by_seed: dict[int, float]
    full: bool
    """Whether these are runs of the paper's protocol, on the official data."""

    @classmethod
    def of(cls, records: Sequence[RunRecord], score: str, trial: str, full: bool) -> "Estimate":
        values = {record.run.seed: record.value(score, trial) for record in records}
        return cls(tuple(records), {seed: value for seed, value in values.items() if value is not None}, full)

    @property
    def run(self) -> Run:
        return self.records[0].run

    @property
    def mean(self) -> float:
        return sum(self.by_seed.values()) / len(self.by_seed) if self.by_seed else math.nan

    @property
    def std(self) -> float:
        values = list(self.by_seed.values())
        return statistics.stdev(values) if len(values) > 1 and math.isfinite(self.mean) else math.nan

    @property
    def diverged(self) -> int:
        return len(self.records) - len(self.by_seed)

    def comparable(self, other: "Estimate") -> bool:
        return bool(self.by_seed and other.by_seed) and _protocol(self.run).training == _protocol(other.run).training

    def minus(self, other: "Estimate") -> Difference | None:
        """The paired difference over the seeds that both have, or None if the runs differ in length."""
        shared = [seed for seed in self.by_seed if seed in other.by_seed]
        if not shared or not self.comparable(other):
            return None
        return paired([self.by_seed[seed] - other.by_seed[seed] for seed in shared])


class Ledger:
    """Finds each cell's records under one budget.

    Runs of every length count if `any_steps` is set.
    `located` holds the data as they were found on disk, or None for those that weren't.
    """

    def __init__(
        self,
        records: Iterable[RunRecord],
        budget: Budget,
        located: Mapping[DataConfig, DataConfig | None] | None = None,
        *,
        any_steps: bool = False,
    ) -> None:
        self.budget = budget
        self.located = located or {}
        self.any_steps = any_steps
        self._found: dict[Setting, list[tuple[RunRecord, bool]]] = {}
        self._groups: dict[Run, list[RunRecord]] = defaultdict(list)
        for record in sorted(records, key=lambda record: record.run.seed):
            self._groups[self._kind(record.run)].append(record)

    def data(self, setting: Setting) -> DataConfig:
        data = self.budget.run(setting).data
        return self.located.get(data) or data

    def has_data(self, setting: Setting) -> bool:
        return self.located.get(self.budget.run(setting).data, True) is not None

    def estimate(self, cell: Cell) -> Estimate | None:
        return next(iter(self.estimates(cell)), None)

    def estimates(self, cell: Cell) -> list[Estimate]:
        """The cell's estimate at each length: the paper's first, then those with several seeds, longest first."""
        by_length: dict[tuple[bool, int], list[RunRecord]] = defaultdict(list)
        for record, is_full in self._records_of(cell.setting):
            if record.diverged_at is not None or record.value(cell.score, cell.trial.name) is not None:
                by_length[is_full, record.run.training.steps].append(record)
        found = (
            Estimate.of(_one_a_seed(records), cell.score, cell.trial.name, full)
            for (full, _), records in by_length.items()
        )
        return sorted(found, key=lambda each: (each.full, len(each.records) > 1, each.run.training.steps), reverse=True)

    def used(self, experiments: Iterable[Experiment]) -> list[RunRecord]:
        """The records that these experiments show."""
        needs = dict.fromkeys(need for experiment in experiments for need in experiment.needs)
        estimates = (each for setting, trial in needs for each in self.estimates(Cell(setting, trial=trial)))
        return list({record.run: record for estimate in estimates for record in estimate.records}.values())

    def has_a_place_for(self, run: Run, experiments: Iterable[Experiment]) -> bool:
        """Whether these experiments would show the run's record."""
        settings = {need.setting for experiment in experiments for need in experiment.needs}
        kind = self._kind(run)
        return any(self._kind_of(setting) == kind for setting in settings if setting.model == run.model.name)

    def compare(self, favoured: Cell, other: Cell) -> Difference | None:
        """`favoured` minus `other`, as their cells show them."""
        first = self.estimate(favoured)
        second = self.estimate(other)
        if not first or not second or not first.comparable(second):
            return None
        if favoured.score == "seconds":
            # The runs of a stack share one measurement of time.
            return paired([first.mean - second.mean])
        return first.minus(second)

    def ranks(self, block: Block) -> tuple[list[float], int]:
        """The average rank of each row, with 1 the best, and the number of columns in which all rows have a score."""
        columns = []
        for cells in zip(*(row.cells for row in block.rows), strict=True):
            estimates = [estimate for cell in cells if (estimate := self.estimate(cell))]
            if len(estimates) == len(cells) and all(map(estimates[0].comparable, estimates)):
                columns.append(scipy.stats.rankdata([-estimate.mean for estimate in estimates]))
        return [statistics.fmean(ranks) for ranks in zip(*columns, strict=True)], len(columns)

    def _records_of(self, setting: Setting) -> list[tuple[RunRecord, bool]]:
        """The records of a setting, each with whether it follows the paper's protocol."""
        if setting not in self._found:
            records = self._groups.get(self._kind_of(setting), [])
            self._found[setting] = [(each, _protocol(each.run) == PAPER.run(setting)) for each in records]
        return self._found[setting]

    def _kind_of(self, setting: Setting) -> Run:
        return self._kind(self.budget.run(setting).replace(data=self.data(setting)))

    def _kind(self, run: Run) -> Run:
        run = _protocol(run)
        return run.replace(training=run.training.replace(steps=1)) if self.any_steps else run


def _protocol(run: Run) -> Run:
    """A run without its seed and its precision, on which the paper's protocol is silent."""
    return run.replace(seed=0, training=run.training.replace(precision="float32"))


def _one_a_seed(records: Sequence[RunRecord]) -> list[RunRecord]:
    """One record for each seed. Of several precisions, the one with the most seeds wins, and then the most exact."""
    seeds_in = Counter(record.run.training.precision for record in records)

    def preference(record: RunRecord) -> tuple[int, int]:
        precision = record.run.training.precision
        return -seeds_in[precision], get_args(Precision).index(precision)

    seeds = sorted({record.run.seed for record in records})
    return [min((record for record in records if record.run.seed == seed), key=preference) for seed in seeds]
