"""Link functions: how a count, a level or a real value is observed from latent values."""

from typing import Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor

from renyinp.errors import InputError
from renyinp.method.distributions import Likelihood, Predictive, Warp, WarpedPredictive
from renyinp.method.distributions.discrete import CountPredictive, LevelPredictive, rounded_count
from renyinp.method.distributions.intervals import Intervals
from renyinp.method.records import Record

Kind = Literal["real", "count", "binary", "ordinal", "category"]
WITH_LEVELS = ("binary", "ordinal", "category")
BELOW = -1
ABOVE = 1
"""The side of its limit on which a censored value lies. Any other value has the side 0."""


class Link(Record):
    """How an output is observed from its latent value z, for each kind of output.

    - "real": z itself.
    - "count": the whole number nearest to z times the exposure, or 0 for anything below that.
    - "binary" and "ordinal": the level whose place is the number of `cuts` that z is above, as in a probit model.
    - "category": the first level whose own latent value is above its own cut, or else the last level.

    Levels stand as the numbers in `values`, which rise, or else as 0, 1, 2 and so on.

    >>> Link(kind="ordinal", cuts=(-1, 1)).observed(torch.tensor([[-2.0], [0.3], [4.0]])).flatten().tolist()
    [0.0, 1.0, 2.0]
    """

    kind: Kind = "real"
    cuts: tuple[float, ...] = (0.0,)
    values: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.cuts or (self.kind == "binary" and len(self.cuts) > 1):
            raise InputError("a binary link has one cut, and any other has one fewer than its levels")
        if self.values and len(self.values) != len(self.cuts) + 1:
            raise InputError(f"{len(self.cuts) + 1} levels need as many values, not {len(self.values)}")
        for rising in (self.values, self.cuts if self.kind == "ordinal" else ()):
            if list(rising) != sorted(set(rising)):
                raise InputError(f"a link's values, and an ordinal's cuts, must rise, unlike {rising}")
        return self

    @property
    def has_levels(self) -> bool:
        return self.kind in WITH_LEVELS

    @property
    def latents(self) -> int:
        return len(self.cuts) if self.kind == "category" else 1

    @property
    def levels(self) -> Tensor:
        return torch.tensor(self.values or range(len(self.cuts) + 1), dtype=torch.float64)

    def ends(self, y: Tensor, sides: Tensor, exposure: Tensor) -> tuple[Tensor, Tensor]:
        """The ends of the interval in which each latent value lies. The arguments have a last axis of length 1."""
        if self.kind == "real":
            return y.where(sides != BELOW, -torch.inf), y.where(sides != ABOVE, torch.inf)
        if self.kind == "count":
            # A count that is below 5 is at most 4, and so its latent value is below 4.5.
            low = y + sides - 0.5
            high = y + sides + 0.5
            low = low.where((sides != BELOW) & (low > 0), -torch.inf)
            return low / exposure, high.where(sides != ABOVE, torch.inf) / exposure
        place = (y > self.levels[:-1].to(y)).sum(-1, keepdim=True)
        cuts = y.new_tensor(self.cuts)
        if self.kind == "category":
            own = torch.arange(len(cuts), device=y.device)
            low = cuts.where(own == place, -torch.inf)
            high = cuts.where(own < place, torch.inf)
        else:
            edges = y.new_tensor([-torch.inf, *self.cuts, torch.inf])
            low = edges[place]
            high = edges[place + 1]
        return low.where(~y.isnan(), -torch.inf), high.where(~y.isnan(), torch.inf)

    def observed(self, latent: Tensor, exposure: Tensor | float = 1.0) -> Tensor:
        if self.kind not in WITH_LEVELS:
            return latent if self.kind == "real" else rounded_count(latent * exposure)
        is_above = latent > latent.new_tensor(self.cuts)
        passed = (~is_above).cumprod(-1) if self.kind == "category" else is_above
        return self.levels.to(latent.device)[passed.sum(-1, keepdim=True)]

    def predictive(self, likelihood: Likelihood, warp: Warp, exposure: Tensor) -> Predictive:
        """This output's distribution, from the likelihood and the warp of its own latent values."""
        if self.kind == "real":
            return WarpedPredictive(likelihood, warp)
        likelihood = likelihood.map(Tensor.double)
        if self.kind == "count":
            return CountPredictive(likelihood, warp.affine(0, exposure.clamp(min=1e-30)))
        levels = self.levels.to(exposure.device)
        one = exposure.new_ones(())
        by_level = []
        for level in levels:
            intervals = Intervals.between(*self.ends(level[None], 0 * one, one))
            by_level.append(intervals.log_prob(likelihood).where(intervals.mask, 0).sum(-1).logsumexp(0))
        return LevelPredictive(likelihood, torch.stack(by_level, -1).log_softmax(-1), levels, self.kind != "category")
