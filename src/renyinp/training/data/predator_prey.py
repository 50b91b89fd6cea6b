"""Simulated Lotka-Volterra series, and the real Hare-Lynx series that they are meant to prepare for."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import safetensors.torch
import torch
from pydantic import Field

from renyinp.errors import InputError
from renyinp.method.streams import DataSplit, stream_seed
from renyinp.training.atomic import replacing
from renyinp.training.data.bank import BankSource, RaggedBank
from renyinp.training.data.config import DataConfig, RunLength
from renyinp.training.data.files import SHIPPED, cache_folder
from renyinp.training.data.sizes import Sizes
from renyinp.training.data.source import TaskSource
from renyinp.training.data.wrappers import Standardised

_STATES = 20_000
_KEPT_STATES = 500
_HELD_OUT_SERIES = 1000


class _PredatorPrey(DataConfig):
    """Two populations over time: x is time and y is (predators, prey), each standardised by the task's context."""

    @property
    def shape(self) -> tuple[int, int]:
        return 1, 2


class LotkaVolterra(_PredatorPrey):
    name: str = "lotka-volterra"
    sizes: Sizes = Sizes(min_context=15, max_context=84, min_targets=15, max_points=99)
    series: Annotated[int, Field(ge=1, le=200_000)] = 20_000
    """How many series to simulate for training. Validation and test have their own, at most 1,000 each."""

    protocol: ClassVar = RunLength(10_000, 50, 50_000)

    @property
    def title(self) -> str:
        return "Lotka-Volterra"

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return ("time, standardised",), ("predators", "prey")

    def open(self, split: DataSplit, data_dir: Path | None) -> TaskSource:
        series = self.series if split == "train" else min(self.series, _HELD_OUT_SERIES)
        return Standardised(BankSource(_simulated(cache_folder() / self.name, split, series), self.sizes))


class HareLynx(_PredatorPrey):
    """The Hudson's Bay Company's pelts of 1845 to 1935. A task is one split into 30 and 61 years."""

    name: str = "hare-lynx"
    sizes: Sizes = Sizes(min_context=30, max_context=30, min_targets=61, max_points=91)

    protocol: ClassVar = RunLength(test_tasks=300)

    @property
    def title(self) -> str:
        return "Hare-Lynx"

    @property
    def columns(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return ("year, standardised",), ("lynx", "hare")

    def open(self, split: DataSplit, data_dir: Path | None) -> TaskSource:
        if split == "train":
            raise InputError("hare-lynx is a single series, kept for testing; train on lotka-volterra")
        table = torch.from_numpy(np.loadtxt(SHIPPED / "hare_lynx.csv", delimiter=",", skiprows=1))
        return Standardised(BankSource(RaggedBank.of([(table[:, :1], table[:, 1:])]), self.sizes))


@lru_cache(maxsize=3)
def _simulated(folder: Path, split: DataSplit, series: int) -> RaggedBank:
    path = folder / f"{split}-{series}x{_KEPT_STATES}of{_STATES}.safetensors"
    with suppress(OSError, safetensors.SafetensorError, KeyError):
        stored = safetensors.torch.load(path.read_bytes())
        return RaggedBank(stored["x"], stored["y"], stored["lengths"])
    time, populations, lengths = map(torch.from_numpy, simulate(series, _STATES, _KEPT_STATES, stream_seed(0, split)))
    real = time.isfinite()
    bank = RaggedBank(time[real][:, None], populations[real], lengths)
    # The cache only saves time, so a folder that can't be written to is no reason to stop.
    with suppress(OSError), replacing(path) as scratch:
        safetensors.torch.save_file({"x": bank.x, "y": bank.y, "lengths": bank.lengths}, scratch)
    return bank


def simulate(series: int, states: int, kept: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulate Lotka-Volterra series exactly, by Gillespie's algorithm.

    The results are times [series, kept], populations [series, kept, 2] as (predators, prey), and each series' length.

    With P predators and Q prey: P + 1 at rate 0.01 PQ, P − 1 at 0.5 P, Q + 1 at Q, and Q − 1 at 0.01 PQ.
    A series stops after `states` states or at an extinction. Of a longer series, a uniform sample of
    `kept` states is returned in order of time, so points drawn from it are still uniform over its events.
    """
    rng = np.random.default_rng(seed)
    predators, prey = np.trunc(np.array([[50.0], [100.0]]) + rng.standard_normal((2, series)))
    time = np.zeros(series)
    alive = np.arange(series)
    reservoir = np.full((kept, 3, series), np.inf, np.float32)
    for state in range(states):
        # Reservoir sampling. All series share the slot, so that most states cost no write.
        slot = state if state < kept else rng.integers(state + 1)
        if slot < kept:
            reservoir[slot][:, alive] = time, predators, prey
        if not (living := predators * prey > 0).all():
            alive, time, predators, prey = (part[living] for part in (alive, time, predators, prey))
        if not len(alive):
            break
        meetings = 0.01 * predators * prey
        to_death = meetings + 0.5 * predators
        to_birth = to_death + prey
        total = to_birth + meetings
        time += rng.standard_exponential(len(alive)) / total
        event = rng.random(len(alive)) * total
        first, second, third = ((event < edge).view(np.int8) for edge in (meetings, to_death, to_birth))
        predators += 2 * first - second
        prey += 2 * third - second - 1

    by_series = reservoir.transpose(2, 0, 1)
    ordered = np.take_along_axis(by_series, by_series[..., :1].argsort(1, kind="stable"), 1)
    return ordered[..., 0], ordered[..., 1:], np.isfinite(ordered[..., 0]).sum(1)
