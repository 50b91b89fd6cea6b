"""The one rule for a floor at 0 that nobody stated.

An output that has never been negative, in its series or in training, is taken for an amount, and stops at 0.
That is only a guess until its series have rested at 0. So where a series or a belief heads below 0, a share of
the belief stays below.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.inputs.observations.timelines import LEAST_HISTORY
from renyinp.errors import notify
from renyinp.method.distributions import Likelihood, Mixture

CHANCE_OF_A_FLOOR = 0.6
"""The chance that an uncertain floor holds: over a half, so the median stays at 0, yet the interval shows the fall."""
_SPLIT = 0.9
"""The share of a component's std that goes to the spread of its parts."""
_BLUR = 1e-3
"""The std of the values at the floor, as a share of the belief's. They lie five of these above it."""
_ZEROS_OF_A_FLOOR = 2
"""So many zeros show that an output rests at 0. With one, it may be on its way through."""
_TOLERANCE = 0.5
"""The share of a belief that may lie below a guessed floor. A noisy amount seldom has a median below 0."""
_TOLERANCE_IF_FALLING = 0.05
_ANY_SHARE = 2.0
"""A tolerance that no probability exceeds, for a floor that the data have confirmed."""
HEADS_BELOW_0 = (
    "{} has never been negative but heads below 0, so the interval allows for both; "
    "give --bounds 0: if it stops at 0, or --bounds : if it can go lower"
)
_LEAST_VALUES = 5
_LEAST_STRETCH = 24
"""How many of the latest values must fall in a longer series, so that a season can't pass for a trend."""
_STEADY = -0.9
"""A fall is steady if its correlation with time is below this."""


def is_an_amount(least: np.ndarray) -> np.ndarray:
    """Whether an output with this least value, which is NaN if it has none, is guessed to stop at 0."""
    return np.logical_not(least < 0)


def heads_below_0(observations: Observations, known: np.ndarray, asked: np.ndarray, output: int) -> bool:
    """Whether a positive series has fallen steadily to its least values, along a line that passes 0 by the last query.

    An amount slows as it nears 0, so the fall must be straighter than that of its logarithm. Other series that have
    rested at 0, with none below it, show a floor.
    """
    known = known[~np.isnan(observations.y[known, output])]
    values = observations.y[known, output]
    if len(values) < _LEAST_VALUES or values.min() <= 0 or values.argmin() < len(values) - _LEAST_VALUES:
        return False
    times = observations.axis[known] - observations.axis[asked].max()
    for doublings in range((len(values) // _LEAST_STRETCH).bit_length() + 1):
        x, y = (each[-_LEAST_STRETCH * 2**doublings :] for each in (times, values))
        if np.ptp(x) and np.ptp(y):
            _, correlation, of_logs = np.corrcoef([x, y, np.log(y)])[0]
            at_last_query = y.mean() - correlation * y.std() / x.std() * x.mean()
            if at_last_query < 0 and correlation < min(_STEADY, of_logs):
                of_the_table = observations.y[observations.axis <= observations.axis[known[-1]], output]
                return not rests_at_0(of_the_table)
    return False


def tolerances_of_the_floor(
    observations: Observations, splits: Sequence[Split], output: int, is_trained: bool
) -> np.ndarray:
    """For each split, how much of a belief may lie below 0 before a guessed floor there counts as uncertain.

    Where an expert `is_trained` on the output, a few values can't speak against what all its series have shown.
    """
    contexts = [observations.y[split.context, output] for split in splits]
    zeros = {row for split, values in zip(splits, contexts, strict=True) for row in split.context[values == 0].tolist()}
    has_none = [(values < 0).any() for values in contexts]
    is_weak = [len(zeros) < _ZEROS_OF_A_FLOOR and not (is_trained and len(each) < LEAST_HISTORY) for each in contexts]
    falls = [heads_below_0(observations, split.context, split.query, output) for split in splits]
    return np.select([has_none, falls, is_weak], [np.inf, _TOLERANCE_IF_FALLING, _TOLERANCE], _ANY_SHARE)


def perhaps_floored(likelihood: Likelihood, floor: Tensor) -> Mixture:
    """The likelihood, with a further component that takes `CHANCE_OF_A_FLOOR` of its probability below the floor.

    The floor is in the units of the likelihood, and NaN where nothing is to change.
    """
    if not isinstance(likelihood, Mixture):
        likelihood = Mixture(likelihood.mean[None], likelihood.std[None], torch.zeros_like(likelihood.mean[None]))
    means, stds, log_weights = likelihood.map(Tensor.double)
    # Each component is split into narrow ones, most of which lie wholly on one side of the floor.
    nodes, shares = (torch.from_numpy(part).view(-1, 1, 1, 1, 1) for part in np.polynomial.hermite_e.hermegauss(9))
    spread = _SPLIT * floor.isfinite().double()
    narrow = means + spread * stds * nodes, stds * (1 - spread**2).sqrt(), log_weights + (shares / shares.sum()).log()
    means, stds, log_weights = (part.flatten(0, 1) for part in torch.broadcast_tensors(*narrow))
    moved = CHANCE_OF_A_FLOOR * torch.special.ndtr((floor - means) / stds).nan_to_num()
    blur = _BLUR * likelihood.std[None]
    at_the_floor = floor.nan_to_num() + 5 * blur, blur, (log_weights + moved.log()).logsumexp(0, keepdim=True)
    return Mixture(*map(torch.cat, zip((means, stds, log_weights + (-moved).log1p()), at_the_floor, strict=True)))


def rests_at_0(values: np.ndarray) -> bool:
    """Whether several values are 0 and none is negative, so that a floor there is no guess."""
    return bool(not (values < 0).any() and (values == 0).sum() >= _ZEROS_OF_A_FLOOR)


def note_floor(observations: Observations, output: int, series: Sequence[int] | np.ndarray) -> None:
    if len(series):
        where = f"{observations.schema.y[output]!r} has never been negative in {observations.listed(np.array(series))}"
        notify(f"{where}, so it probably stops at 0; if it can go lower, give --bounds : or a lower bound below 0")
