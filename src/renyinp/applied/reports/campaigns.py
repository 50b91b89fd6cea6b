"""A campaign's progress, what each factor is expected to do, and the regrets of replayed ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.factors.factor_scales import FactorScale
from renyinp.applied.experiments.factors.learning import Spellings
from renyinp.applied.experiments.jobs.aims import Aim
from renyinp.applied.experiments.jobs.regrets import PAST_BEST, RUNS
from renyinp.applied.experiments.jobs.surrogate import CampaignSurrogate
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.applied.jobs.baselines import MODEL
from renyinp.errors import counted
from renyinp.training.plots.canvas import BLUE, GREEN, GREY, RED, Sheet, canvas, label, shared_legend
from renyinp.training.scores.metrics import INTERVAL

_MOST_FACTORS = 12
_ACROSS = 3
_BINS = 8
_SAMPLE = 1024


class Plate(NamedTuple):
    """A campaign, with the runs that it is to make next."""

    known: Observations
    domain: Domain
    surrogate: CampaignSurrogate | None
    aim: Aim
    suggested: np.ndarray
    spellings: Spellings


def draw_campaign(sheet: Sheet, plate: Plate, title: str) -> None:
    scales = [scale for scale in plate.domain.scales if scale.count > 1][:_MOST_FACTORS] or plate.domain.scales[:1]
    outputs = [goal.output for goal in plate.aim.goals] if plate.surrogate else [0]
    across = min(_ACROSS, len(scales))
    down = -(-len(scales) // across) * len(outputs)
    with canvas(sheet, 10, 3 * (down + bool(plate.surrogate)) + 0.6) as figure:
        grid = figure.add_gridspec(down + bool(plate.surrogate), across)
        figure.suptitle(label(title))
        if plate.surrogate is None:
            for at, scale in enumerate(scales):
                _draw_design(figure.add_subplot(grid[divmod(at, across)]), plate, scale)
            return shared_legend(figure)
        predictive = plate.surrogate.predictive(plate.suggested)
        bands = predictive.quantile([INTERVAL[0], 0.5, INTERVAL[1]]).numpy()
        (_draw_progress if len(outputs) == 1 else _draw_front)(figure.add_subplot(grid[0, :]), plate, bands)
        sample = plate.domain.spread(_SAMPLE, np.random.default_rng(0))
        expected = plate.surrogate.predictive(sample).quantile(0.5).numpy()
        for number, output in enumerate(outputs):
            first = None
            for at, scale in enumerate(scales):
                row = 1 + number * down // len(outputs) + at // across
                axes = figure.add_subplot(grid[row, at % across], sharey=first)
                first = first or axes
                _draw_effect(axes, scale, sample[:, scale.column], expected[:, output])
                axes.plot(plate.known.x[:, scale.column], plate.known.y[:, output], ".", color=RED, label="made")
                _mark(axes, plate.suggested[:, scale.column], bands[1, :, output])
                _name_the_factor(axes, plate, scale)
                axes.set_ylabel("" if at % across else label(plate.known.schema.y[output]))
        return shared_legend(figure)


def regret_lines(regrets: pd.DataFrame) -> list[str]:
    campaigns = counted(int(regrets.campaigns.iloc[0]), "held-out campaign")
    lines = [f"How far the best result found falls short of the best there is, in {RUNS} runs of {campaigns}:"]
    lines.append(f"  {'':<10} {'on average':>11} {'at the end':>11}")
    lines += [f"  {row.method:<10} {row.regret:>11.3g} {row.last_regret:>11.3g}" for row in regrets.itertuples()]
    by_method = regrets.set_index("method")
    lead = by_method.regret[PAST_BEST] - by_method.regret[MODEL]
    if not abs(lead) > 2 * by_method.difference_se[PAST_BEST]:
        return [*lines, "These campaigns can't tell the model from trying what did best before."]
    return [*lines, f"The model does {'better' if lead > 0 else 'worse'} than trying what did best before."]


def _draw_progress(axes: Axes, plate: Plate, bands: np.ndarray) -> None:
    (goal,) = plate.aim.goals
    y = plate.known.y
    numbers = np.arange(len(y) + len(plate.suggested)) + 1
    is_met = plate.aim.is_met_by(y)
    best = goal.sign * np.fmax.accumulate(np.where(is_met, plate.aim.scores(y)[:, 0], np.nan))
    if len(y):
        axes.step(numbers[: len(y)], best, where="post", color=GREEN, label="best so far")
    _draw_made(axes, numbers[: len(y)], y[:, goal.output], is_met)
    low, middle, high = bands[..., goal.output]
    axes.vlines(numbers[len(y) :], low, high, color=BLUE, linewidth=0.8, label="90% interval")
    _mark(axes, numbers[len(y) :], middle)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="run", ylabel=label(plate.known.schema.y[goal.output]))


def _draw_front(axes: Axes, plate: Plate, bands: np.ndarray) -> None:
    first, second = (goal.output for goal in plate.aim.goals)
    y = plate.known.y
    front = y[plate.aim.is_on_the_front(y)]
    front = front[plate.aim.scores(front)[:, 0].argsort()]
    axes.step(
        front[:, first], front[:, second], "o-", where="pre", color=GREEN, fillstyle="none", label="the front so far"
    )
    _draw_made(axes, y[:, first], y[:, second], plate.aim.is_met_by(y))
    low, middle, high = bands
    axes.vlines(middle[:, first], low[:, second], high[:, second], color=BLUE, linewidth=0.8, label="90% interval")
    axes.hlines(middle[:, second], low[:, first], high[:, first], color=BLUE, linewidth=0.8)
    _mark(axes, middle[:, first], middle[:, second])
    axes.set(xlabel=label(plate.known.schema.y[first]), ylabel=label(plate.known.schema.y[second]))


def _draw_made(axes: Axes, x: np.ndarray, y: np.ndarray, is_met: np.ndarray) -> None:
    axes.plot(x[is_met], y[is_met], ".", color=RED, label="made")
    if not is_met.all():
        axes.plot(x[~is_met], y[~is_met], "x", color=GREY, markersize=4, label="not allowed")


def _draw_effect(axes: Axes, scale: FactorScale, settings: np.ndarray, expected: np.ndarray) -> None:
    """Over the settings of the other factors: the mean of what is expected, and the range of most of it."""
    is_listed = bool(scale.factor.levels) or scale.count <= 2 * _BINS
    groups = settings if is_listed else (scale.fractions(settings) * _BINS).astype(int).clip(max=_BINS - 1)
    by_group = pd.DataFrame({"setting": settings, "expected": expected}).groupby(groups)
    places = by_group.setting.mean()
    low, high = (by_group.expected.quantile(level) for level in INTERVAL)
    axes.vlines(places, low, high, color=GREY, alpha=0.35, linewidth=4, label="expected")
    axes.plot(places, by_group.expected.mean(), "_" if scale.factor.levels else "-", color=GREY, markersize=9)


def _draw_design(axes: Axes, plate: Plate, scale: FactorScale) -> None:
    numbers = np.arange(len(plate.known.x) + len(plate.suggested)) + 1
    axes.plot(plate.known.x[:, scale.column], numbers[: len(plate.known.x)], ".", color=RED, label="made")
    _mark(axes, plate.suggested[:, scale.column], numbers[len(plate.known.x) :])
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylabel("run")
    _name_the_factor(axes, plate, scale)


def _mark(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    axes.plot(x, y, "s", color=BLUE, markersize=4, label="suggested")
    for rank, place in enumerate(zip(x, y, strict=True), 1):
        axes.annotate(str(rank), place, (4, 2), textcoords="offset points", color=BLUE)


def _name_the_factor(axes: Axes, plate: Plate, scale: FactorScale) -> None:
    axes.set_xlabel(label(scale.factor.name))
    if scale.factor.is_logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    if levels := plate.domain.schema.inputs[scale.column].levels:
        spellings = plate.spellings.get(column_key(scale.factor.name), {})
        names = [label(spellings.get(level, level), 16) for level in levels]
        is_crowded = sum(map(len, names)) > 24
        axes.set_xticks(range(len(levels)), names, rotation=90 * is_crowded, fontsize=7 if is_crowded else 9)
        axes.set_xlim(-0.6, len(levels) - 0.4)
