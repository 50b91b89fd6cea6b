"""What `fit` learns before it trains a network: the warp of y, each member's pooled GP, and the baseline."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from renyinp.checkpoint import TrainedModel
from renyinp.checkpoint.baseline import Baseline
from renyinp.config import Run
from renyinp.data.bank import RaggedBank
from renyinp.data.table import TableData
from renyinp.data.units import Scale
from renyinp.distributions import NeuralProcess
from renyinp.models.gpnp import CorrectingProcess
from renyinp.nn.pooled import PooledGP
from renyinp.streams import stream_seed
from renyinp.tabular.describing import warped
from renyinp.tabular.pooling import fit_gps, fit_warp, place_on
from renyinp.tabular.series import Series
from renyinp.tabular.sources import Folds


def with_warp(data: TableData, series: Series, steps: int, seed: int) -> TableData:
    bank = series.bank(series.usable(), data.units)
    return warped(data, series, *fit_warp(_new_gps(1, bank, True, seed)[0], bank, steps, seed))


@dataclass(frozen=True)
class Groundwork:
    """Each part is fitted when it is first needed, from the `earlier` model's if there is one."""

    data: TableData
    folds: Folds
    steps: int
    earlier: TrainedModel | None

    def start(self, run: Run) -> NeuralProcess:
        """The network from which a member's training starts."""
        network, fold = run.build(), run.data.fold  # type: ignore[attr-defined]
        if self._earlier_networks:
            network.load_state_dict(self._earlier_networks[fold % len(self._earlier_networks)].state_dict())
        if isinstance(network, CorrectingProcess):
            network.gp.load_state_dict(self._member_gps[fold].state_dict())
        return network

    @cached_property
    def baseline(self) -> Baseline:
        series, before = self.folds.series, self.earlier and self.earlier.baseline
        y = series.y[series.usable_rows()]
        shift, scale = torch.tensor(np.nanmean(y, 0)), torch.tensor(np.nanstd(y, 0))
        shift, scale = (before.shift, before.scale) if before else (shift, scale.where(scale > 0, 1))
        units = self.data.units.replace(y=Scale(shift=tuple(shift.tolist()), scale=tuple(scale.tolist())))
        gps = self._fitted(series.bank(series.usable(), units), False, list(before.gps) if before else [])
        return Baseline(gps, shift, scale)

    @cached_property
    def _member_gps(self) -> list[PooledGP]:
        bank = self.folds.series.bank(self.folds.series.usable(), self.data.units)
        return self._fitted(bank, True, [network.gp for network in self._earlier_networks])

    @property
    def _earlier_networks(self) -> list:
        return list(self.earlier.network.networks) if self.earlier else []  # type: ignore[arg-type]

    def _fitted(self, bank: RaggedBank, flexible: bool, earlier: list) -> list[PooledGP]:
        count, seed = len(self.folds), self.folds.seed
        if earlier:
            gps = [copy.deepcopy(earlier[fold % len(earlier)]).cpu().train() for fold in range(count)]
            for gp in gps:
                gp.low.clamp_(max=bank.x.amin(0))
                gp.high.clamp_(min=bank.x.amax(0))
        else:
            gps = _new_gps(count, bank, flexible, seed)
        fit_gps(gps, bank, self.folds.numbers, self.steps, seed)
        return gps


def _new_gps(count: int, bank: RaggedBank, flexible: bool, seed: int) -> list[PooledGP]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(stream_seed(seed, "weights", 1))
        gps = [PooledGP(bank.x.shape[1], bank.y.shape[1], flexible) for _ in range(count)]
    place_on(gps, bank)
    return gps
