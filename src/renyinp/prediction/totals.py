"""Sums over periods and over series, with intervals from coherent paths."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from renyinp.errors import InputError
from renyinp.observations.observations import Observations
from renyinp.prediction.answers import Request, many_paths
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
    _check_addable(observations, counted)
    count = min(PATHS, _MOST_SUMS // (shape[0] * shape[1]))
    if count < (needed := max(_LEAST_PATHS, request.samples)):
        raise InputError(
            f"{shape[0] * shape[1]:,} totals are over the limit of {_MOST_SUMS // needed:,}; use a longer period"
        )
    known = np.zeros(shape)
    np.add.at(known, cells[counted], np.nan_to_num(observations.y[counted]))
    totals = known[..., None].repeat(count, 2)
    for answer in many_paths(predictor, observations, routes, request, count, _NETWORK_PATHS):
        is_blank = np.isnan(observations.y[answer.rows, answer.outputs])
        np.add.at(totals, (cells[answer.rows[is_blank]], answer.outputs[is_blank]), answer.paths.T[is_blank])
    if not np.isfinite(totals).all():
        raise InputError("the table's numbers are too far from those of training to predict")
    found = {"mean": totals.mean(2), "std": totals.std(2, ddof=1)}
    # The quantile of a total of counts is a whole number too.
    method: Literal["inverted_cdf", "linear"] = "inverted_cdf" if observations.schema.output_kinds else "linear"
    found |= {quantile_name(level): np.quantile(totals, level, 2, method=method) for level in quantiles}
    return found | {name: totals[..., at] for at, name in enumerate(path_names(request.samples))}


def _check_addable(observations: Observations, counted: np.ndarray) -> None:
    for at, (name, output) in enumerate(zip(observations.schema.y, observations.schema.outputs, strict=True)):
        if output.kind in ("ordinal", "category"):
            raise InputError(f"column {name!r} is {output.kind}, so its values can't be added up")
        if (censored := observations.is_censored[:, at] & counted).any():
            raise InputError(f"{observations.first_output(at, censored)} as a limit, so its total isn't known")
