"""Forecasters on three tables whose inputs are known ahead, and their response to a price that they have never seen.

    python benchmarks/demand.py FOLDER [--only orange_juice] [--methods pretrained fit LightGBM Chronos-2]

FOLDER holds orange_juice.csv.gz, electricity_prices.csv.gz and beer.csv.gz.
The windows lie end to end, up to the table's end.
A series' loss is twice its mean pinball loss over the deciles, divided by its mean absolute seasonal difference
before the origin, where that isn't 0. A table's is the geometric mean over its series.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from forecast_peers import DECILES, chronos_quantiles, tree_quantiles

import renyinp

QUANTILES = [f"y_q{level}" for level in DECILES]


class Dataset(NamedTuple):
    series: list[str]
    time: str
    step: str
    inputs: list[str]
    output: str
    horizon: int
    windows: int
    season: int

    @property
    def columns(self):
        return {"task": self.series, "x": ["time", *self.inputs], "y": "y"}


DATASETS = {
    "orange_juice": Dataset(
        ["store", "brand"], "week", "7D", ["price", "rival_price", "deal", "feat"], "move", 8, 3, 1
    ),
    "electricity_prices": Dataset(["market"], "time", "h", ["x1", "x2"], "price", 24, 20, 24),
    "beer": Dataset(
        ["agency", "sku"], "date", "MS", ["price_actual", "discount_in_percent", "easter_day"], "volume", 6, 2, 12
    ),
}


def read(path, dataset):
    """The table, with steps counted `back` from its end, or from each series' where the markets' years differ."""
    rows = pd.read_csv(path, parse_dates=[dataset.time])
    table = rows[dataset.inputs].join(rows[dataset.series].astype(str))
    table = table.assign(series=rows.groupby(dataset.series).ngroup(), time=rows[dataset.time])
    times = table.groupby("series").time if dataset.series == ["market"] else table.time
    return table.assign(y=rows[dataset.output].astype(float), back=times.rank(method="dense", ascending=False) - 1)


def ours(model, past, future, dataset):
    table = pd.concat([past, future.assign(y=np.nan)], ignore_index=True)
    # Blank rows would ask for the whole past too, so each series' future is given as if it had no absent step.
    found = renyinp.predict(model, table, **dataset.columns, quantiles=DECILES, horizon=dataset.horizon)
    return future.merge(found.drop(columns=dataset.inputs), on=[*dataset.series, "time"])


def peer(quantiles_of, past, future, dataset):
    tables = (each.rename(columns={"time": "date"}) for each in (past, future))
    labels = dataset.series if len(dataset.series) > 1 else []
    quantiles = quantiles_of(
        *tables, inputs=dataset.inputs, labels=labels, season=dataset.season, horizon=dataset.horizon
    )
    return future.assign(**dict(zip(QUANTILES, quantiles.T, strict=True)))


def first_past(table, dataset):
    return table[table.back >= dataset.windows * dataset.horizon]


def method_named(name, table, dataset):
    if name == "fit":
        began = time.process_time()
        model = renyinp.fit(first_past(table, dataset), **dataset.columns, horizon=dataset.horizon)
        print(f"  the fit took {time.process_time() - began:.0f} CPU seconds; {model.related.blend}")
        return partial(ours, model)
    peers = {"LightGBM": tree_quantiles, "Chronos-2": chronos_quantiles}
    return partial(peer, peers[name]) if name in peers else partial(ours, name)


def with_every_step(past, future, dataset):
    """The future rows, with an absent step's inputs carried on and its output blank."""
    parts = []
    for number, own in future.groupby("series"):
        last = past.time[past.series == number].max()
        times = pd.date_range(last, periods=dataset.horizon + 1, freq=dataset.step, name="time")[1:]
        own = own.set_index("time").reindex(times)
        parts.append(own.drop(columns="y").ffill().bfill().assign(y=own.y, series=number).reset_index())
    return pd.concat(parts).dropna(subset=dataset.inputs)


def scores_of(forecast, table, dataset):
    """The loss, and every forecast beside its actual value."""
    losses, forecasts = [], []
    for back in range(dataset.windows * dataset.horizon, 0, -dataset.horizon):
        past = table[table.back >= back]
        future = with_every_step(past, table[table.back.between(back - dataset.horizon, back - 1)], dataset)
        past = past[past.series.isin(future.series)]
        found = forecast(past, future, dataset).dropna(subset="y")
        errors = found[["y"]].to_numpy() - found[QUANTILES].to_numpy()
        pinball = pd.Series(2 * np.maximum(DECILES * errors, (DECILES - 1) * errors).mean(1), found.series)
        scales = past.groupby("series").y.diff(dataset.season).abs().groupby(past.series).mean()
        losses.append(pinball.groupby(level=0).mean() / scales[scales > 0])
        forecasts.append(found.assign(inside=found.y.between(found[QUANTILES[0]], found[QUANTILES[-1]])))
    by_series = pd.concat(losses, axis=1).mean(axis=1)
    return np.exp(np.log(by_series).mean()), pd.concat(forecasts)


def dearer(forecast, table, dataset):
    """Next week's mean at a fifth over each series' regular price, as a share of that at the regular price."""
    last = table.groupby("series").tail(1).set_index("series")
    regular = table.groupby("series").tail(26).groupby("series").price.max()
    week = last.assign(time=last.time + pd.Timedelta(weeks=1), deal=0, feat=0.0)
    usual, raised = (
        forecast(table, week.assign(price=regular * factor).reset_index(), dataset._replace(horizon=1)).y_mean
        for factor in (1, 1.2)
    )
    return raised / usual


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=list(DATASETS), choices=list(DATASETS))
    parser.add_argument("--methods", nargs="+", default=["pretrained", "fit"])
    parser.add_argument("--history", type=int, default=10**9, help="keep only so many steps before the first window")
    given = parser.parse_args()
    warnings.simplefilter("ignore", renyinp.Notice)
    torch.set_num_threads(1)
    for name in given.only:
        dataset = DATASETS[name]
        table = read(given.folder / f"{name}.csv.gz", dataset)
        table = table[table.back < dataset.windows * dataset.horizon + given.history]
        for method in given.methods:
            forecast = method_named(method, table, dataset)
            loss, found = scores_of(forecast, table, dataset)
            print(f"{name}, {method}: a loss of {loss:.3f}; 80% intervals cover {found.inside.mean():.0%}", flush=True)
            if name == "orange_juice" and "y_mean" in found:
                featured = found[found.feat > 0]
                bias = found.y_mean.sum() / found.y.sum() - 1
                print(f"  in feature weeks they cover {featured.inside.mean():.0%}; the mean's bias is {bias:+.0%}")
                shares = dearer(forecast, table, dataset)
                print(
                    f"  a fifth dearer: {(shares > 1).sum()} of {len(shares)} rise; the median is {shares.median():.2f}"
                )


if __name__ == "__main__":
    main()
