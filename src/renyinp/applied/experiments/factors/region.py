"""The settings that keep to some linear limits. SciPy's linear programming finds the nearest of them."""

from collections.abc import Sequence

import numpy as np
import scipy

from renyinp.applied.experiments.factors.factor_scales import FactorScale
from renyinp.applied.experiments.factors.space import Limit

_SLACK = 1e-9
"""Two sums are equal if they differ by under this share of their terms' sizes."""
_FREE_GAP = 0.01
"""A strict limit is kept by one step where it can be, or by this share of a free range, which outlasts rounding."""
_NEEDED_GAP = 1e-3
"""The share of a gap that can't be given up among steps. What is left is still above the solver's tolerance."""
_COST_OF_NO_GAP = 1e4
"""The cost of giving up a strict limit's gap, which is above that of moving every factor over its whole range."""
_NEAR_ENOUGH = 0.9
"""Any run within the limits will do, so the search for a nearer one may stop this far from proof."""


class Region:
    """The settings within some limits. Each range is scaled to 1, as is each limit's largest weight.

    The solver's variables are how far each factor goes up and down, and the share of the gaps that is given up.
    """

    def __init__(self, scales: Sequence[FactorScale], limits: Sequence[Limit]) -> None:
        self.scales = scales
        weights = [[limit.weights.get(scale.factor.name, 0.0) for scale in scales] for limit in limits]
        self.weights = np.reshape(weights, (len(limits), len(scales)))
        self.low = np.array([-np.inf if limit.low is None else limit.low for limit in limits])
        self.high = np.array([np.inf if limit.high is None else limit.high for limit in limits])
        self.is_strict = np.array([limit.is_strict for limit in limits], bool)
        self.least, self.most = np.array([scale.ends for scale in scales]).T
        self.spans = np.where(self.most > self.least, self.most - self.least, np.abs(self.least) + (self.least == 0))

    def holds(self, settings: np.ndarray) -> np.ndarray:
        totals = settings @ self.weights.T
        room = np.minimum(totals - self.low, self.high - totals)
        slack = _SLACK * np.abs(settings) @ np.abs(self.weights).T
        return np.where(self.is_strict, room > slack, room >= -slack).all(1)

    def nearest(self, settings: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The rows, each moved within the limits by the cheapest change, which may end between a factor's steps.

        `costs` are those of moving each factor over its range. If the limits can't be kept, no rows are left.
        """
        is_outside = ~self.holds(settings)
        if not is_outside.any():
            return settings
        matrix, low, high, prices, reach = self._program(settings[is_outside], costs[is_outside])
        every = scipy.sparse.kron(scipy.sparse.identity(len(low)), matrix, "csr")
        constraints = every, low.ravel(), high.ravel()
        found = scipy.optimize.milp(prices.ravel(), bounds=(0, reach.ravel()), constraints=constraints)
        if not found.success:
            return settings[:0]
        settings = settings.copy()
        settings[is_outside] = self._moved(settings[is_outside], found.x.reshape(len(low), -1))
        return settings

    def nearest_on_steps(self, start: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """One row, moved within the limits so that every factor ends at one of its settings. This is slow."""
        matrix, (low,), (high,), (prices,), (reach,) = self._program(start[None], costs[None])
        for at, scale in enumerate(self.scales):
            if not self.weights[:, at].any() or not 1 < scale.count < np.inf:
                continue
            # A whole number counts a range's steps. A list has one for each value, of which at most one is 1.
            offsets = scale.listed[1:] - scale.listed[0] if len(scale.listed) else np.array([scale.factor.step])
            unit = offsets[0]
            rows = np.zeros((2, matrix.shape[1]))
            rows[0, [at, at + len(start)]] = self.spans[at] / unit, -self.spans[at] / unit
            choices = np.stack([-offsets / unit, np.ones_like(offsets)])
            matrix = np.block([[matrix, np.zeros((len(matrix), len(offsets)))], [rows, choices]])
            to_least = (self.least[at] - start[at]) / unit
            low = np.append(low, [to_least, 0])
            high = np.append(high, [to_least, 1 if len(scale.listed) else np.inf])
        reach[-1] = 1 - _NEEDED_GAP
        whole = 0, matrix.shape[1] - len(prices)
        found = scipy.optimize.milp(
            np.pad(prices, whole),
            integrality=np.pad(0 * prices, whole, constant_values=1),
            bounds=(0, np.pad(reach, whole, constant_values=np.inf)),
            constraints=(matrix, low, high),
            options={"mip_rel_gap": _NEAR_ENOUGH},
        )
        return self._moved(start[None], found.x[None]) if found.success else start[None][:0]

    def _program(self, settings: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, ...]:
        """The limits' matrix. Then for each row: their two ends, and each variable's price and greatest value."""
        sizes = np.abs(self.weights * self.spans).max(1, initial=1e-300)
        scaled = self.weights * self.spans / sizes[:, None]
        steps = [np.diff(scale.listed).min() if len(scale.listed) > 1 else scale.factor.step for scale in self.scales]
        gaps = (np.abs(scaled) * np.where(steps, steps / self.spans, _FREE_GAP)).min(
            1, where=scaled != 0, initial=1
        ) * self.is_strict
        gaps *= np.where(self.high < np.inf, -1, 1)
        low, high = ((end - settings @ self.weights.T) / sizes + gaps for end in (self.low, self.high))
        ones = np.ones(len(settings))
        prices = np.column_stack([costs, costs, _COST_OF_NO_GAP * ones])
        reach = np.column_stack([(self.most - settings) / self.spans, (settings - self.least) / self.spans, ones])
        return np.column_stack([scaled, -scaled, gaps]), low, high, prices, reach

    def _moved(self, settings: np.ndarray, solution: np.ndarray) -> np.ndarray:
        up, down = np.hsplit(solution[:, : 2 * len(self.scales)], 2)
        return (settings + (up - down) * self.spans).clip(self.least, self.most)
