"""A model's summary, and the choice of what each kind of model has to tell."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import torch

from renyinp.applied.models import TrainedModel
from renyinp.applied.models.base import Model
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.reports.backtests import fit_backtest_lines
from renyinp.applied.reports.comparison import score_lines
from renyinp.applied.summary import effects, phrases, variation
from renyinp.applied.summary.methods import methods_of_fields, methods_of_series
from renyinp.applied.summary.ranges import InputRanges
from renyinp.applied.tables.fit.calibration import CALIBRATED_SERIES
from renyinp.errors import counted, printable
from renyinp.training.data.table import TableData

_WIDTH = 100
_MARGIN = 16

Facts = Iterator[tuple[str, list[str]]]


@dataclass(frozen=True, repr=False)
class Summary:
    """What a model learned. Print it for half a page of text."""

    title: str
    facts: dict[str, list[str]]
    """The sentences under each heading."""
    scores: list[str]
    """The lines of the tables of held-out scores."""
    methods: str
    """A paragraph for a paper."""
    variation: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=variation.COLUMNS))
    effects: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=effects.COLUMNS))

    def __repr__(self) -> str:
        lines = [printable(self.title), ""]
        for heading, sentences in self.facts.items():
            for place, sentence in enumerate(sentences):
                lines += _wrapped(sentence, "" if place else heading)
        if self.scores:
            lines += ["", *map(printable, self.scores)]
        return "\n".join([*lines, "", *_wrapped(self.methods, "Methods")])


def _wrapped(text: str, heading: str) -> list[str]:
    lines = textwrap.wrap(printable(text), _WIDTH - _MARGIN, break_on_hyphens=False)
    return [("" if place else heading).ljust(_MARGIN) + line for place, line in enumerate(lines)]


def summary_of(model: Model) -> Summary:
    if isinstance(model, FieldModel):
        return _of_fields(model)
    assert isinstance(model, TrainedModel)
    if isinstance(model.run.data, TableData):
        return _of_a_table(model, model.run.data)
    facts = _of_a_network(model) if model.forecaster is None else _of_a_forecaster(model)
    return Summary(model.title, dict(facts), _scores(model), methods_of_series(model))


def _of_a_table(model: TrainedModel, data: TableData) -> Summary:
    ranges = InputRanges.of_a_table(data)
    gps = model.pooled_gps
    found = Summary(model.title, {}, _scores(model), methods_of_series(model))
    found = replace(found, effects=effects.effects_of(replace(model, forecaster=None), ranges))
    if gps:
        varying = model.varying_inputs or (data.along,)
        found = replace(found, variation=variation.variation_of_series(gps, ranges, varying, data.sizes.max_points))
    units = "series" if model.details.space is None else "campaigns"
    facts = {
        "Inputs": [phrases.inputs(ranges)],
        "Transformation": phrases.transformations(data.table_schema, data.units),
        "Variance": phrases.variances(found.variation, units if model.own_rows is None else None),
        "Noise": phrases.noises(found.variation, data.sizes.max_points),
        "Seasons": [phrases.season(ranges, _period(model, data))] if gps and model.details.space is None else [],
        "Effects": phrases.effects(found.effects, ranges),
    }
    if model.details.gave_way:
        facts["Network"] = [model.details.giving_way_in_words]
    if model.forecaster is not None:
        facts["Forecasts"] = [sentence for _, sentences in _learned_ahead(model) for sentence in sentences]
    return replace(found, facts=facts)


def _period(model: TrainedModel, data: TableData) -> float | None:
    """The length of the season that the series share, in the units of their axis."""
    gp = model.pooled_gps[0].gp
    if gp.frequency == 0:
        return None
    frequency = gp.frequency + gp.kernel.frequency_correction.mean() / math.tau
    half = (gp.spread / frequency).item() / 2
    start, end = data.units.x.along(torch.tensor([[-half], [half]])).tolist()
    return end - start


def _of_fields(model: FieldModel) -> Summary:
    ranges = InputRanges.of_fields(model)
    shares = variation.variation_of_fields(model, ranges)
    curves = effects.effects_of(model, ranges)
    is_seasonal = any(process.climate.season for process in model.processes)
    facts = {
        "Inputs": [phrases.inputs(ranges)],
        "Transformation": phrases.transformations(ranges.schema, model.units),
        "Variance": phrases.variances(shares, None if len(model.own_rows) else "fields"),
        "Noise": phrases.noises(shares),
        "Seasons": ["A yearly cycle." if is_seasonal else "None was found."] if model.description.columns.time else [],
        "Effects": phrases.effects(curves, ranges),
    }
    scores = ["Scores on held-out values:", *score_lines(model.held_out, model.description.constant_outputs)]
    return Summary(model.title, facts, scores, methods_of_fields(model), shares, curves)


def _of_a_network(model: TrainedModel) -> Facts:
    weights = sum(weight.numel() for weight in model.network.parameters())
    yield "Network", [f"{model.run.model.name}, with {counted(weights, 'weight')}."]
    if np.isfinite(model.validation_ll) and not model.is_from_own_loop:
        yield "Validation", [f"A target log-likelihood of {model.validation_ll:.3f}. evaluate gives its test scores."]


def _of_a_forecaster(model: TrainedModel) -> Facts:
    if (schema := model.columns) is not None:
        yield "Inputs", [f"{', '.join(schema.x)}."]
    yield (
        "Transformation",
        ["Each series is filtered on plain and on logarithmic values, weighed by their past errors."],
    )
    yield (
        "Effects",
        ["Seasons, noise and the effects of inputs are found in each series; predict --explain shows them."],
    )
    yield from _learned_ahead(model)


def _learned_ahead(model: TrainedModel) -> Facts:
    """What `fit --horizon` added."""
    tuning = model.details.tuning
    related = model.related
    if tuning is not None:
        holidays = f", with the holidays of {tuning.holidays}" if tuning.holidays else ""
        yield "Horizon", [f"It learned to forecast {counted(tuning.horizon, 'step')}{holidays}."]
    if related is not None:
        periods = " and ".join(f"{period:.4g}" for period in related.layout.periods)
        yield "Seasons", [f"The neural process follows cycles of {periods} steps."] if periods else []
        yield "Network", [related.share_in_words]


def _scores(model: TrainedModel) -> list[str]:
    lines = []
    if model.held_out is not None:
        lines += [
            f"Scores on up to {CALIBRATED_SERIES} held-out series:",
            *score_lines(model.held_out, model.details.constant_outputs),
        ]
    if model.backtest is not None and model.details.tuning is not None:
        lines += fit_backtest_lines(model.backtest, model.details.tuning)
    return lines
