"""Sums, means, areas and peaks over many rows, with intervals from coherent paths."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import filling_in
from renyinp.applied.inputs.observations.sums import Cells
from renyinp.applied.jobs.answers import Request, checked_routes, many_paths
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import Summaries, check_finite, path_names, quantile_name
from renyinp.applied.jobs.thresholds import Threshold
from renyinp.errors import InputError

PATHS = 1000
_LEAST_PATHS = 200
_MOST_SUMS = 50_000_000


def totals_of(
    panel: Panel,
    observations: Observations,
    cells: Cells,
    quantiles: Iterable[float],
    thresholds: Sequence[Threshold],
    request: Request,
) -> Summaries:
    """The statistics and paths of each total, as [totals, outputs]."""
    size = len(cells.frame) * observations.y.shape[1]
    count = min(PATHS, _MOST_SUMS // size)
    if count < (needed := max(_LEAST_PATHS, request.draws.paths)):
        raise InputError(f"{size:,} totals are over the limit of {_MOST_SUMS // needed:,}; use a longer period")
    totals = _drawn(panel, observations, cells, request.with_paths(count))
    found = {"mean": totals.mean(2), "std": totals.std(2, ddof=1)}
    # The quantile of a total of counts is a whole number too.
    method: Literal["inverted_cdf", "linear"] = "inverted_cdf" if observations.schema.output_kinds else "linear"
    found |= {quantile_name(level): np.quantile(totals, level, 2, method=method) for level in quantiles}
    found |= {each.at_row: each.is_passed_by(totals).mean(2) + 0 * found["mean"] for each in thresholds}
    return found | {name: totals[..., at] for at, name in enumerate(path_names(request.draws.paths))}


def _drawn(panel: Panel, observations: Observations, cells: Cells, request: Request) -> np.ndarray:
    """Draws of [totals, outputs, paths]. A known value counts as itself, unless it is a limit or noise is unwanted."""
    is_counted = (cells.of_rows >= 0)[:, None]
    is_open = is_counted & (np.isnan(observations.y) | observations.is_censored | (not request.draws.noise))
    gather, nothing = (np.maximum, -np.inf) if cells.is_peak else (np.add, 0.0)
    known = np.full((len(cells.frame), observations.y.shape[1]), nothing)
    rows, outputs = np.nonzero(is_counted & ~is_open)
    gather.at(known, (cells.of_rows[rows], outputs), cells.weights[rows] * observations.y[rows, outputs])
    totals = known[..., None].repeat(request.draws.paths, 2)

    splits = filling_in(observations, observations.order[is_open.any(1)[observations.order]])
    for answer in many_paths(panel, observations, checked_routes(panel, observations, splits), request):
        check_finite(observations, answer)
        places, outputs = np.nonzero(is_open[answer.rows] & answer.is_answered)
        rows = answer.rows[places]
        values = _past_their_limits(observations, rows, outputs, answer.paths[:, places, outputs].T)
        gather.at(totals, (cells.of_rows[rows], outputs), cells.weights[rows, None] * values)
        is_open[rows, outputs] = False
    rows, outputs = np.nonzero(is_open)
    totals[cells.of_rows[rows], outputs] = np.nan
    return totals


def _past_their_limits(
    observations: Observations, rows: np.ndarray, outputs: np.ndarray, paths: np.ndarray
) -> np.ndarray:
    if observations.sides is None:
        return paths
    sides = observations.sides[rows, outputs, None]
    limits = observations.y[rows, outputs, None]
    return np.where(sides * (paths - limits) < 0, limits, paths)
