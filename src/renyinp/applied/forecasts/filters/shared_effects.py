"""What inputs do to the amounts of a whole table. Each series' own regression then starts from that."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

LEAST_SERIES = 5
_LEAST_CHANGES = 4
_REACH = 0.5
"""An effect goes on for this share of an input's range beyond it."""
_ROWS_A_CHANGE = 10
"""Changes that follow one another, or happen in all series at once, are worth fewer independent ones."""
_LEAST_SCORE = 2


class Amounts(NamedTuple):
    """One series, on its steps."""

    y: np.ndarray
    inputs: np.ndarray
    season: int


class SharedEffects(NamedTuple):
    """The inputs' effects on an amount's logarithm. An input that is always positive has an elasticity."""

    weights: np.ndarray
    is_logged: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, series: Iterable[Amounts]) -> "SharedEffects | None":
        """The effects by least squares on the changes over a season, which are free of each level and season."""
        usable = [each for each in series if np.nanmin(each.y) >= 0]
        if len(usable) < LEAST_SERIES:
            return None
        low = np.fmin.reduce([np.fmin.reduce(each.inputs) for each in usable])
        high = np.fmax.reduce([np.fmax.reduce(each.inputs) for each in usable])
        margin = _REACH * (high - low)
        effects = cls(np.zeros(len(low)), low > 0, np.where(low > 0, low / (1 + _REACH), low - margin), high + margin)
        changes = [found for each in usable if len(found := effects._changes(each)) >= _LEAST_CHANGES]
        if len(changes) < LEAST_SERIES:
            return None
        products = np.sum([each.T @ each / (np.mean(each[:, 0] ** 2) + 1e-6) for each in changes], 0)
        units = np.sqrt(np.outer(products.diagonal()[1:], products.diagonal()[1:])) + 1e-300
        covariance = np.linalg.pinv(products[1:, 1:] / units, rcond=1e-10, hermitian=True) * (units > 1e-300) / units
        weights = covariance @ products[1:, 0]
        # An effect that chance could explain is shrunk to nothing.
        squared_scores = weights**2 / (_ROWS_A_CHANGE * covariance.diagonal() + 1e-300)
        return effects._replace(weights=weights * (1 - _LEAST_SCORE / (squared_scores + 1e-300)).clip(0))

    def at(self, past: np.ndarray, future: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effects of one series' past and future inputs. A blank counts as the input's usual value."""
        before, after = (self._columns(each[:, : len(self.weights)]) for each in (past, future))
        usual = np.nansum(before, 0) / (~np.isnan(before)).sum(0).clip(1)
        weights = self.weights * ~np.isnan(before).all(0)
        return np.nan_to_num(before - usual) @ weights, np.nan_to_num(after - usual) @ weights

    def _columns(self, inputs: np.ndarray) -> np.ndarray:
        inputs = inputs.clip(self.low, self.high)
        return np.log(inputs, out=inputs, where=self.is_logged)

    def _changes(self, series: Amounts) -> np.ndarray:
        """The changes over a season in the logarithm of y, and then in each input."""
        table = np.column_stack([np.log(np.where(series.y > 0, series.y, np.nan)), self._columns(series.inputs)])
        changes = table[series.season :] - table[: -series.season]
        return changes[~np.isnan(changes).any(1)]
