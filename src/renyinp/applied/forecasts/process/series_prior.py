"""What a network that all series share says of each point, before the series' own values are weighed."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from renyinp.applied.forecasts.process.label_levels import LabelLevels
from renyinp.method.layers.mlp import mlp
from renyinp.method.tasks import Points, moments

_EMBEDDING = 8
_HEADS = {"effect": 1, "own_effect": 1, "log_noise": 1, "log_amplitude": 1, "skew": 1, "lasting": 12, "drifting": 4}
"""What the network gives for each output. An effect is in the table's units, and an own one in the series'."""
_SUMMARIES = 4
_WORTH_OF_THE_USUAL = 4
_ERROR_OF_LABELS = 0.5
"""A series that lies far from its labels' level shows that they may be wrong by this share of the gap."""


class PointPrior(NamedTuple):
    time: Float[Tensor, "tasks points"]
    mean: Float[Tensor, "tasks outputs points"]
    noise: Float[Tensor, "tasks outputs points"]
    amplitude: Float[Tensor, "tasks outputs points"]
    skew: Float[Tensor, "tasks outputs points"]
    level_std: Float[Tensor, "tasks outputs points"]
    """The std of the level of a short series."""
    lasting: Float[Tensor, "tasks outputs points features"]
    """Features on which each series has weights of its own."""
    drifting: Float[Tensor, "tasks outputs points features"]
    """Features on which each series has weights that change with time."""

    def at(self, points: slice) -> "PointPrior":
        return PointPrior(self.time[:, points], *(part[:, :, points] for part in self[1:]))


class SeriesReading(NamedTuple):
    known: PointPrior
    asked: PointPrior
    summary: Float[Tensor, "tasks summary"]
    level: Float[Tensor, "tasks 1 outputs"]
    spread: Float[Tensor, "tasks 1 outputs"]
    """The priors are of (y − level) / spread."""


class SeriesPrior(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, width: int, drivers: int, labels: tuple[int, ...], reads_time: bool
    ) -> None:
        super().__init__()
        self.drivers = slice(1, 1 + drivers)
        self.numbers = slice(0 if reads_time else 1, inputs - len(labels))
        self.outputs = outputs
        self.embeddings = nn.ModuleList(nn.Embedding(levels + 1, _EMBEDDING) for levels in labels)
        self.summary_width = _EMBEDDING * len(labels) + _SUMMARIES * outputs
        numbers = self.numbers.stop - self.numbers.start
        self.network = mlp(numbers + drivers + self.summary_width, width, sum(_HEADS.values()) * outputs, 3)
        self.levels = LabelLevels(labels, outputs)
        self.usual_log_spread = nn.Parameter(torch.zeros(outputs))
        self.log_driver_size = nn.Parameter(torch.full((), -1.2))
        is_a_feature = torch.cat([torch.full((size,), size > 1) for size in _HEADS.values()]).repeat(outputs)
        with torch.no_grad():
            for weight in self.network[-1].parameters():
                weight[~is_a_feature] *= 0.1
            for weight in self.embeddings.parameters():
                weight.mul_(0.05)

    def forward(self, context: Points, queries: Float[Tensor, "tasks queries inputs"]) -> SeriesReading:
        """The priors at the context, which must have been cleaned, and at the queries."""
        x = torch.cat([context.x, queries], 1)
        known = slice(context.slots)
        present = context.present[..., None]
        counts = context.mask.sum(1, keepdim=True).to(x.dtype)
        shortness = (-counts / 4).exp()

        codes = x[..., self.numbers.stop :].long()
        embedded = [embedding(codes[..., at]) for at, embedding in enumerate(self.embeddings)]
        labels = torch.cat([x[..., :0], *embedded], -1)
        levels, level_variances = self.levels(codes)
        level, std = moments(context.y, context.mask)
        # A few values say little of a series' spread.
        worth = (counts - 1).clamp(min=0)
        log_spread = (worth * (std + 0.02).log() + _WORTH_OF_THE_USUAL * self.usual_log_spread) / (
            worth + _WORTH_OF_THE_USUAL
        )
        spread = log_spread.exp()
        # In a long series, its distance from its usual level would tell the network the date.
        gap = level - _mean(levels[:, known], context.mask)
        surprise = shortness * gap.asinh()
        summary = torch.cat([surprise, log_spread, 1 / (1 + counts), counts.log1p() / 2 - 1.5], -1)

        relative = self._relative(x[..., self.drivers], present)
        read = torch.cat([x[..., self.numbers], relative, labels, summary.expand(-1, x.shape[1], -1)], -1)
        heads = self.network(read).unflatten(-1, (self.outputs, -1)).split(list(_HEADS.values()), -1)
        effect, own_effect, log_noise, log_amplitude, skew = (part[..., 0] for part in heads[:-2])
        lasting, drifting = (part.transpose(1, 2) for part in heads[-2:])
        # While a series is short, its level is what its labels suggest, and the GP weighs its values against that.
        effect = effect + shortness * (levels - level)
        level_std = shortness * (level_variances + (_ERROR_OF_LABELS * gap).square()).sqrt()
        drivers = (self.log_driver_size.exp() * relative)[:, None].expand(-1, self.outputs, -1, -1)
        prior = PointPrior(
            time=x[..., 0],
            mean=(own_effect + effect / spread).mT,
            noise=log_noise.clamp(-4, 4).exp().mT,
            amplitude=log_amplitude.clamp(-3, 3).exp().mT,
            skew=skew.mT,
            level_std=(level_std / spread).mT,
            lasting=torch.cat([lasting, drivers], -1),
            drifting=drifting,
        )
        whole = torch.cat([_mean(labels[:, known], present), summary], -1)[:, 0]
        return SeriesReading(prior.at(known), prior.at(slice(context.slots, None)), whole, level, spread)

    def _relative(self, drivers: Tensor, present: Tensor) -> Tensor:
        """The drivers standardised within each series, so that it can have its own effect of each."""
        count = present.sum(1, keepdim=True)
        mean, std = moments(drivers[:, : present.shape[1]], present.expand(-1, -1, drivers.shape[-1]))
        relative = (drivers - mean) / (std.square() + 0.01 + 1 / (1 + count)).sqrt()
        return relative.clamp(-6, 6) * (count > 0)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum(1, keepdim=True) / mask.sum(1, keepdim=True).clamp(min=1)
