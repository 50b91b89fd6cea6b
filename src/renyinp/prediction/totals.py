"""Sums over periods and over series, with intervals from coherent paths."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from renyinp.errors import InputError
from renyinp.observations.observations import Observations
from renyinp.prediction.answers import Request, answers
from renyinp.prediction.predictor import Predictor
from renyinp.prediction.routes import Routes
from renyinp.prediction.splits import Split, filling_in
from renyinp.prediction.summaries import Summaries, path_names, quantile_name

PATHS, _LEAST_PATHS, _NETWORK_PATHS = 1000, 200, 100
_MOST_SUMS = 50_000_000


def splits_for(observations: Observations, cells: np.ndarray) -> list[Split]:
    """They ask for every blank that is part of a total. `cells` has each row's total, or −1 for none."""
    order = observations.order
    return filling_in(observations, order[(cells[order] >= 0) & np.isnan(observations.y[order]).any(1)])


def summed(
    predictor: Predictor,
    observations: Observations,
    routes: Routes,
    cells: np.ndarray,
    quantiles: Iterable[float],
    request: Request,
) -> Summaries:
    """The statistics and paths of each total, as [totals, outputs]. A known value counts as itself."""
    shape, counted = (cells.max() + 1, observations.y.shape[1]), cells >= 0
    count = min(PATHS, _MOST_SUMS // (shape[0] * shape[1]))
    if count < (needed := max(_LEAST_PATHS, request.samples)):
        raise InputError(
            f"{shape[0] * shape[1]:,} totals are over the limit of {_MOST_SUMS // needed:,}; use a longer period"
        )
    known = np.zeros(shape)
    np.add.at(known, cells[counted], np.nan_to_num(observations.y[counted]))
    totals = known[..., None].repeat(count, 2)
    # The network's paths cost far more than the forecaster's, so it draws fewer, and each is used several times.
    for part, samples in (
        (routes._replace(to_network=[]), count),
        (routes._replace(ahead=[]), min(count, _NETWORK_PATHS)),
    ):
        if part.ahead or part.to_network:
            for answer in answers(predictor, observations, part, replace(request, statistics={}, samples=samples)):
                is_blank = np.isnan(observations.y[answer.rows, answer.outputs])
                paths = answer.paths[np.arange(count) % samples].T[is_blank]
                np.add.at(totals, (cells[answer.rows[is_blank]], answer.outputs[is_blank]), paths)
    if not np.isfinite(totals).all():
        raise InputError("the table's numbers are too far from those of training to predict")
    found = {"mean": totals.mean(2), "std": totals.std(2, ddof=1)}
    found |= {quantile_name(level): np.quantile(totals, level, 2) for level in quantiles}
    return found | {name: totals[..., at] for at, name in enumerate(path_names(request.samples))}
