"""Every expert is held to the interface, and every model to every job with every kind of output."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, narrow, shops, weather
from matplotlib.figure import Figure

import renyinp
from renyinp import InputError
from renyinp.applied.inputs.grids.opening import named_parts
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.answers import Request
from renyinp.applied.jobs.expert import Belief, Draws, Expert, Marginals
from renyinp.applied.jobs.panel import Panel
from renyinp.applied.jobs.summaries import path_names, statistics_for, summarise
from renyinp.applied.refusals import REFUSALS
from renyinp.applied.with_data.model_with_data import Given
from renyinp.applied.with_data.opening import open_with_data
from renyinp.botorch import Surrogate
from renyinp.method.distributions import Gaussian
from renyinp.training.data.units import Units

pytestmark = [pytest.mark.filterwarnings("ignore::renyinp.Notice"), pytest.mark.usefixtures("untrained_baseline")]

SERIES = {"task": "shop", "x": "date", "y": "y"}
FIELDS = {"time": "day", "space": ["lon", "lat"], "y": "y"}


class OwnMean(Expert):
    """A whole expert: each series is its mean, plus noise."""

    units = Units.identity(1)
    needs_values = True

    def beliefs(self, observations, claims):
        for place, (split, _) in enumerate(claims):
            yield OwnMeanBelief(split.query, place, torch.from_numpy(observations.y[split.context]))


class OwnMeanBelief(Belief):
    def __init__(self, rows, place, values):
        self.rows = rows
        self.places = np.full(len(rows), place)
        self.mean = values.mean(0).expand(len(rows), -1)
        self.noise = values.std(0, correction=0).clamp(min=1).expand(len(rows), -1)
        self.std_of_mean = self.noise / len(values) ** 0.5

    def marginals(self, particles, seed):
        yield Marginals(np.arange(len(self.rows)), Gaussian(self.mean[None], self.noise.hypot(self.std_of_mean)[None]))

    def paths(self, draws):
        normal = torch.from_numpy(np.random.default_rng(draws.seed).normal(size=(draws.paths, len(self.rows) + 1, 1)))
        return self.mean + self.std_of_mean * normal[:, :1] + draws.noise * self.noise * normal[:, 1:]


class WithOwnMean(renyinp.TrainedModel):
    def panel_for(self, observations, bounds=()):
        return Panel((OwnMean(),), bounds)


def stations(days=9):
    return weather(days, 10, memory=0.8).rename(columns={"temp": "y"})


def promoted():
    table = shops(2, 40)
    return table.assign(promo=(table.index % 5 == 2) * 1, y=table.y * (1 + (table.index % 5 == 2)))


@cache
def subject(name):
    """A model, a table for it, and the columns to name."""
    if name == "table":
        return renyinp.fit(shops(6, 14), **SERIES, model=narrow("gpnp"), members=1, steps=10), shops(2, 14, seed=1), {}
    if name == "field":
        return renyinp.fit(stations(), **FIELDS, steps=15), stations(), {}
    if name == "fourth":
        return WithOwnMean(**vars(renyinp.load("pretrained"))), shops(2, 20), SERIES
    if name == "related":
        return renyinp.fit(shops(12, 40), **SERIES, horizon=2, steps=10), shops(2, 30, seed=1), {}
    if name == "filters":
        return renyinp.load("pretrained"), promoted(), SERIES | {"x": ["date", "promo"]}
    return renyinp.load("pretrained-1"), shops(2, 14), SERIES


@pytest.fixture(params=["table", "field", "filters", "related", "portable", "fourth"])
def each(request):
    return subject(request.param)


def answered(each, draws, change=0.0):
    """Two neighbouring rows within each series, and its last two, are hidden and changed by so much."""
    model, table, names = each
    columns = named_parts(names.get("task"), (), names.get("x", ()), None, names.get("y", ()))
    opened = open_with_data(model, "cpu", Given(table, columns, Spelling()), {})
    observations = opened.observations
    splits = []
    for series, rows in enumerate(observations.by_series(observations.known)):
        is_hidden = np.isin(np.arange(len(rows)), [5, 6, len(rows) - 2, len(rows) - 1])
        splits.append(Split(series, rows[~is_hidden], rows[is_hidden]))
    y = observations.y.copy()
    hidden = np.sort(np.concatenate([split.query for split in splits]))
    y[hidden] += change
    found = summarise(opened.panel, replace(observations, y=y), splits, Request(statistics_for([0.1, 0.9]), draws))
    return found | {"actual": y[hidden]}, np.array([found[name] for name in path_names(draws.paths)])


def test_no_hidden_value_informs_its_own_answer(each):
    first, second = (answered(each, Draws(), change)[0] for change in (1, 50))
    np.testing.assert_allclose(first["mean"], second["mean"])
    np.testing.assert_allclose(first["std"], second["std"])


def test_paths_have_the_marginals_spread_and_less_without_noise(each):
    found, paths = answered(each, Draws(200))
    assert ((found["q0.1"] < paths) & (paths < found["q0.9"])).mean() == pytest.approx(0.8, abs=0.08)
    smooth = answered(each, Draws(200, noise=False))[1]
    assert 0.02 < (smooth.std(0) / paths.std(0)).mean() < 0.98


def test_an_expert_beats_one_that_ignores_which_series_it_is_asked_about(each):
    """The series, or a field's days, are given levels far apart, which their known values show."""
    model, table, names = each
    groups = table["day" if "day" in table else "shop"].factorize()[0]
    table = table.assign(y=table.y + 2 * table.y.std() * (2 * (groups % 2) - 1))
    found, paths = answered((model, table, names), Draws(50))
    actual = found["actual"]
    pooled = np.quantile(table.y, np.linspace(0.01, 0.99, 50))[:, None, None]
    for answer in (paths, np.stack([found["q0.1"], found["mean"], found["q0.9"]])):
        assert crps(answer, actual) < 0.7 * crps(pooled, actual)


def crps(draws, actual):
    return np.abs(draws - actual).mean() - np.abs(draws - draws[:, None]).mean() / 2


def test_every_job_works(each):
    model, table, names = each
    ends = table.groupby("lon" if "lon" in table else "shop").tail(2).index
    blanked = table.assign(y=table.y.drop(ends))
    ahead = renyinp.predict(model, blanked, **names, horizon=2, above=table.y.median())
    assert ahead.filter(like="_crossed_").stack().between(0, 1).all() and len(ahead) == len(ends)
    totals = renyinp.predict(model, blanked, **names, horizon=2, total=["horizon", "series"])
    assert totals.y_mean.item() == pytest.approx(ahead.y_mean.sum(), rel=0.05)
    wrong = table.assign(y=table.y.mask(table.index == 7, 4 * table.y.max()))
    assert renyinp.anomalies(model, wrong, **names).rows.index[0] == 7
    assert np.isfinite(renyinp.score(model, table, **names).crps).all()
    assert renyinp.suggest(model, blanked, **names, count=2)["rank"].max() == 2


@pytest.mark.parametrize("name", ["table", "field", "portable"])
def test_a_surrogate_has_the_models_moments_and_their_slopes(name):
    model, table, _ = subject(name)
    if name == "field":
        x = torch.tensor(table[["lon", "lat", "day"]][-8:].to_numpy())
    else:
        x = torch.tensor((table.date[:8] - pd.Timestamp(0)).dt.total_seconds().to_numpy())[:, None]
    y = torch.tensor(table.y[-6:].to_numpy())[:, None]
    surrogate = Surrogate(model, x[:6], y)
    asked = (x[6:] + 0.3).requires_grad_()
    posterior = surrogate.posterior(asked)
    expected = model.predict(x[:6], y, asked)
    torch.testing.assert_close(
        (posterior.mean, posterior.variance.sqrt()), (expected.mean, expected.std), rtol=1e-3, atol=0
    )
    step = torch.zeros_like(asked)
    step[:, 0] = 0.01 if name == "field" else 1e5
    rise = (surrogate.posterior(asked + step).mean - surrogate.posterior(asked - step).mean).sum() / 2
    slopes = torch.autograd.grad(posterior.mean.sum(), asked)[0]
    assert (slopes * step).sum().item() == pytest.approx(rise.item(), rel=0.2)


def as_kind(values, kind):
    scores = (values - values.mean()) / values.std()
    if kind == "limit":
        amounts = np.exp(scores).round(3)
        return amounts.astype(str).where(amounts > 0.5, "<0.5")
    if kind == "count":
        return (3 + 2 * scores).round().clip(0).astype(int)
    return pd.cut(scores, [-9, 0, 9] if kind == "binary" else [-9, -0.5, 0.5, 9], labels=False).map(
        list("abc").__getitem__
    )


@pytest.mark.parametrize("kind", ["limit", "count", "binary", "ordinal:a,b,c", "category"])
@pytest.mark.parametrize("of_fields", [False, True])
def test_every_kind_of_output_works_with_every_job(kind, of_fields, monkeypatch):
    table = stations(8) if of_fields else shops(1, 30)
    table["y"] = as_kind(table.y, kind).astype(object)
    kinds = {} if kind == "limit" else {"y": kind}
    model = renyinp.fit(table, **FIELDS, kinds=kinds, steps=5) if of_fields else "pretrained"
    names = {} if of_fields else SERIES | {"kinds": kinds}
    blanked = table.assign(y=table.y.mask(table.index % 7 == 3))

    filled = renyinp.predict(model, blanked, **names, samples=1, plot=Figure())
    assert filled.filter(like="y_").notna().all(axis=None) and len(renyinp.predict(model, table, **names, horizon=2))
    if kind == "limit":
        assert filled["y_q0.05"].min() >= 0
    else:
        assert set(filled.y_sample1) <= {*range(30), *"abc"}
    assert renyinp.anomalies(model, table, **names).rows.tail_probability.between(0, 1).all()
    assert np.isfinite(renyinp.score(model, table, **names).ll).all()
    assert len(renyinp.suggest(model, blanked, **names, **{"resolution": 4} if of_fields else {})) == 1
    if of_fields:
        assert renyinp.predict(model, table, resolution=10).filter(like="y_").notna().all(axis=None)
    if kind != "category":
        assert renyinp.backtest(model, table, **names, horizon=1, windows=1).scores.mase.notna().all()
    if kind in ("category", "ordinal:a,b,c"):
        with pytest.raises(InputError, match="--total is not for"):
            renyinp.predict(model, blanked, **names, total="sum")
    else:
        assert renyinp.predict(model, blanked, **names, total="sum")["y_q0.05"].ge(0).all()


def test_the_manual_prints_every_refusal():
    rows = [
        f"| {', '.join(f'`{option}`' for option in each.options)} | {each.subject} | {each.advice} |"
        for each in REFUSALS
    ]
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    assert re.findall(r"^\| `.*", page.partition("## What is refused")[2].partition("\n## ")[0], re.MULTILINE) == rows
