"""What `fit` learns before it trains a network: each member's pooled GP, and the baseline."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property

import torch

from renyinp.applied.fitting.folds import Folds
from renyinp.applied.models import TrainedModel
from renyinp.applied.tables.expert.pooled_baseline import Baseline, baseline_units
from renyinp.applied.tables.fit.gp import fit_gps, new_gps
from renyinp.applied.tables.networks.lgp_table import TableProcess
from renyinp.applied.tables.networks.pooled import PooledGP
from renyinp.applied.tables.networks.pooled_alone import PooledAlone
from renyinp.applied.tables.networks.pooled_process import PooledProcess
from renyinp.method.distributions import NeuralProcess
from renyinp.training.data.bank import RaggedBank
from renyinp.training.data.table import TableData
from renyinp.training.run import Run

_MOST_STRICT = 30
_ROWS_FOR_A_FREE_FIT = 10_000


@dataclass(frozen=True)
class PooledGPs:
    """The members' GPs and the baseline's, fitted when first needed. They start from any `earlier` model's."""

    data: TableData
    folds: Folds
    steps: int
    earlier: TrainedModel | None

    def starting_network(self, run: Run) -> NeuralProcess:
        """The network from which a member's training starts."""
        assert isinstance(run.data, TableData)
        network = run.build()
        fold = run.data.fold
        if self._earlier_networks:
            earlier = self._earlier_networks[fold % len(self._earlier_networks)]
            # A model that gave way has only a GP to hand on.
            network.load_state_dict(earlier.state_dict(), strict=not isinstance(earlier, PooledAlone))
        if isinstance(network, PooledProcess):
            network.gp.load_state_dict(self._member_gps[fold].state_dict())
        return network

    @cached_property
    def baseline(self) -> Baseline:
        earlier = self.earlier.baseline if self.earlier else None
        plain = earlier.plain if earlier else None
        bank = self.folds.bank(baseline_units(self.data.units, plain))
        return Baseline(self._fitted(bank, flexible=False, earlier=list(earlier.gps) if earlier else []), plain)

    @cached_property
    def _member_gps(self) -> list[PooledGP]:
        earlier = [network.gp for network in self._earlier_networks]
        return self._fitted(self.folds.bank(self.data.units), flexible=True, earlier=earlier)

    @property
    def _earlier_networks(self) -> list:
        return list(self.earlier.network.networks) if self.earlier else []  # type: ignore[arg-type]

    def _fitted(self, bank: RaggedBank, flexible: bool, earlier: list) -> list[PooledGP]:
        count = len(self.folds)
        seed = self.folds.seed
        if earlier:
            gps = [copy.deepcopy(earlier[fold % len(earlier)]).cpu().train() for fold in range(count)]
            for gp in gps:
                gp.flexible = flexible
                gp.low.clamp_(max=bank.x.amin(0))
                gp.high.clamp_(min=bank.x.amax(0))
        else:
            gps = new_gps(count, bank, flexible, seed)
        fit_gps(gps, bank, self.folds.numbers, self.steps, seed, self._strictness)
        return gps

    def restrain(self, network: NeuralProcess) -> None:
        """Shrink a network towards its pooled GP on a small table of only counts or levels, which it would overfit."""
        if isinstance(network, TableProcess) and self._strictness is not None and self._strictness.all():
            network.shrink(min(1.0, math.sqrt(len(self.folds.observations.usable_rows) / _ROWS_FOR_A_FREE_FIT)))

    @property
    def _strictness(self) -> torch.Tensor | None:
        """How much stronger each latent's prior is. A few counts or levels say too little to fit a flexible GP."""
        is_real = [link.kind == "real" for link in self.data.links]
        if all(is_real):
            return None
        strictness = min(_MOST_STRICT, _ROWS_FOR_A_FREE_FIT / len(self.folds.observations.usable_rows))
        found = torch.full((self.data.shape[1],), strictness, dtype=torch.float64)
        return found.masked_fill(torch.tensor(is_real + [False] * (len(found) - len(is_real))), 0)
