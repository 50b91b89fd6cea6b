"""Forecasters side by side, on the eight sets of the M1, M3 and Tourism competitions and on five long tables.

    pip install '.[benchmarks]'
    python benchmarks/forecasting.py [--methods pretrained filters fit AutoETS LightGBM Chronos-2] [--only NAME...]

The loss is 2 Σ pinball / Σ |y| over the deciles, and is given as a share of seasonal naive's, a point forecast.
A few large series decide it, so in brackets is the same with each series' loss taken apart, and averaged.
`filters` is `pretrained` without its network. Seconds are of the CPU.
"""

import argparse
import time
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from forecast_data import CHOOSE, EIGHT, LONG, load
from forecast_peers import DECILES, chronos_quantiles, tree_quantiles

import renyinp
from renyinp.applied.forecasts.filters.network import Forecaster

KEYS = ["series", "date"]


def at_rows(future, forecasts, columns):
    return future[KEYS].merge(forecasts, "left", KEYS)[columns].to_numpy()


def ours(model, data, past, future, **options):
    table = pd.concat([past, future.assign(y=np.nan)]) if data.inputs else past
    # A series whose last values are missing has further to go.
    lag = past.groupby("series").y.agg(lambda y: y.notna().to_numpy()[::-1].argmax()).max()
    columns = {"task": "series", "x": ["date", *data.inputs], "y": "y"}
    found = renyinp.predict(model, table, **columns, horizon=data.horizon + int(lag), **options, quantiles=DECILES)
    return at_rows(future, found, [f"y_q{level}" for level in DECILES])


def statistical(name, data, past, future):
    from statsforecast import StatsForecast, models

    model = getattr(models, name)(season_length=data.season, alias="m")
    filled = past.assign(y=past.groupby("series").y.ffill()).dropna()[[*KEYS, "y"]]
    engine, names = StatsForecast([model], data.step), {"id_col": "series", "time_col": "date"}
    found = engine.forecast(df=filled, h=data.horizon, level=[20, 40, 60, 80], **names)
    lower, upper = ([f"m-{side}-{width}" for width in (20, 40, 60, 80)] for side in ("lo", "hi"))
    return at_rows(future, found, [*lower[::-1], "m", *upper])


def peer(quantiles_of, data, past, future):
    return quantiles_of(past, future, inputs=data.inputs, labels=[], season=data.season, horizon=data.horizon)


def seasonal_naive(data, past, future):
    wide = past.pivot(index="date", columns="series", values="y")
    wide = wide.groupby(np.arange(len(wide)) % data.season).ffill().ffill().bfill()
    repeated = np.tile(wide.to_numpy()[-data.season :], (data.horizon, 1))[: data.horizon]
    found = pd.DataFrame(repeated, pd.Index(np.sort(future.date.unique()), name="date"), wide.columns)
    return at_rows(future, found.stack().rename("y").reset_index(), ["y"] * len(DECILES))


def method_named(name, data, model):
    if name == "fit":
        first_past, columns = next(data.splits())[0], {"task": "series", "x": ["date", *data.inputs], "y": "y"}
        return partial(ours, renyinp.fit(first_past, **columns, horizon=data.horizon))
    if name == "holidays":
        return partial(ours, renyinp.load(model), holidays="US")
    if name in ("pretrained", "filters"):
        loaded = renyinp.load(model)
        return partial(ours, loaded if name == "pretrained" else replace(loaded, forecaster=Forecaster()))
    peers = {"LightGBM": tree_quantiles, "Chronos-2": chronos_quantiles}
    return partial(peer, peers[name]) if name in peers else partial(statistical, name)


def scores_of(method, data):
    """The loss in all and by series, as means over windows; the coverage of the 80% interval; and the seconds."""
    losses, inside, seconds = [], [], 0.0
    for past, future in data.splits():
        began = time.process_time()
        quantiles = method(data, past, future)
        seconds += time.process_time() - began
        known = future.y.notna().to_numpy()
        errors, actual = future.y.to_numpy()[known, None] - quantiles[known], future[known]
        assert not np.isnan(errors).any()
        pinball = 2 * np.maximum(DECILES * errors, (DECILES - 1) * errors).mean(1)
        sums = pd.DataFrame({"loss": pinball, "total": actual.y.abs()}).groupby(actual.series).sum()
        losses.append([sums.loss.sum() / sums.total.sum(), (sums.loss / sums.total)[sums.total > 0].mean()])
        inside.append((errors[:, 0] >= 0) & (errors[:, -1] <= 0))
    return np.array([*np.mean(losses, 0), np.concatenate(inside).mean(), seconds])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="+", default=["pretrained", "filters"])
    parser.add_argument("--only", nargs="+", default=["eight", "long"], help="eight, long, choose, or names of sets")
    parser.add_argument("--every", type=int, default=1, help="take only every so-manyth series")
    parser.add_argument("--model", default="pretrained", help="a file to score in its place")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    print("| Share of seasonal naive's loss; 80% covers; seconds | Its loss |", " | ".join(given.methods), "|")
    for group in given.only:
        rows = []
        for name in {"eight": EIGHT, "long": LONG, "choose": CHOOSE}.get(group, [group]):
            data = load(name, given.every)
            naive = scores_of(seasonal_naive, data)
            found = [scores_of(method_named(each, data, given.model), data) for each in given.methods]
            rows.append(found / np.array([*naive[:2], 1, 1]))
            cells = ("{:.3f} ({:.3f}); {:.2f}; {:.1f}".format(*scores) for scores in rows[-1])
            print(f"| {name} | {naive[0]:.4f} |", " | ".join(cells), "|", flush=True)
        if len(rows) > 1:
            means, seconds = np.exp(np.log(rows).mean(0)), np.sum(rows, 0)[:, 3]
            cells = (f"{own[0]:.3f} ({own[1]:.3f}); {took:.1f}" for own, took in zip(means, seconds, strict=True))
            print("| Geometric mean; all seconds | |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
