"""The network that weighs the filters, and corrects their consensus."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from renyinp.applied.forecasts.filters.candidates import (
    FILTER_FEATURES,
    LEAD_FEATURES,
    SERIES_FEATURES,
    FilterForecasts,
)
from renyinp.method.distributions import Mixture
from renyinp.method.layers.mlp import mlp

_WIDTH = 32
_HEAD_WIDTH = 64
COMPONENT_WIDTHS = (0.65, 1.0, 2.0)
COMPONENT_WEIGHTS = (0.35, 0.55, 0.1)
"""A Gaussian mixture of these widths and weights has the heavy tails of real errors, and a std of about 1."""


class Consensus(NamedTuple):
    """What the filters say together, as [series, leads], in standardised units."""

    weights: Tensor
    """Each filter's weight, as [series, filters, leads]."""
    mean: Tensor
    within: Tensor
    """The filters' typical std."""
    between: Tensor
    """How far the filters' means lie apart."""

    @property
    def std(self) -> Tensor:
        return self.within.hypot(self.between)


class Forecaster(nn.Module):
    """The network that mixes the filters. Untrained, with output layers at 0, it weighs them by evidence alone."""

    def __init__(self) -> None:
        super().__init__()
        self.of_filter = nn.Linear(FILTER_FEATURES, _WIDTH)
        self.of_series = mlp(SERIES_FEATURES, _WIDTH, _WIDTH, 2)
        self.hidden = nn.Linear(_WIDTH, _WIDTH)
        # A filter's trust is a level and a slope along the lead.
        self.trust = nn.Linear(_WIDTH, 2)
        inputs = FILTER_FEATURES + SERIES_FEATURES + LEAD_FEATURES + 3
        self.head = mlp(inputs, _HEAD_WIDTH, 3 * len(COMPONENT_WIDTHS), 3)
        for layer in (self.trust, self.head[-1]):
            for weight in layer.parameters():
                nn.init.zeros_(weight)

    def forward(self, candidates: FilterForecasts) -> tuple[Mixture, Consensus]:
        """The forecast of each [series, lead], before any floor at 0, and the filters' consensus."""
        consensus = self._consensus(candidates)
        mean = consensus.mean
        std = consensus.std
        at_lead = [
            (consensus.between / consensus.within).clamp(max=5),
            ((mean - candidates.latest[:, None]) / std).asinh(),
            ((mean - candidates.floor[:, None].clamp(min=-1e9)) / std).clamp(-2, 8) / 4 - 1,
        ]
        features = [
            consensus.weights.mT @ candidates.filter_features,
            candidates.series_features[:, None].expand(-1, mean.shape[1], -1),
            candidates.lead_features,
            torch.stack(at_lead, -1),
        ]
        shifts, widths, weights = self.head(torch.cat(features, -1)).unflatten(-1, (3, -1)).permute(2, 3, 0, 1)
        usual_widths, usual_weights = (
            mean.new_tensor(values)[:, None, None] for values in (COMPONENT_WIDTHS, COMPONENT_WEIGHTS)
        )
        stds = std * usual_widths * (3 * (widths / 3).tanh()).exp()
        return Mixture(mean + std * shifts, stds, (weights + usual_weights.log()).log_softmax(0)), consensus

    def _consensus(self, candidates: FilterForecasts) -> Consensus:
        hidden = self.of_filter(candidates.filter_features) + self.of_series(candidates.series_features)[:, None]
        level, slope = self.trust(self.hidden(hidden.relu()).relu()).unbind(-1)
        lead = candidates.lead_features[:, None, :, 1]
        weights = ((candidates.log_evidence + 2 * level)[..., None] + slope[..., None] * lead).softmax(1)
        mean = (weights * candidates.means).sum(1)
        between = 1.25 * (weights * (candidates.means - mean[:, None]).abs()).sum(1)
        return Consensus(weights, mean, (weights * candidates.log_stds).sum(1).exp(), between)
