"""`fit --space` beside universal kriging, on later times than those of training.

    python benchmarks/fields.py OZONE2.rda [--choose] [--also convcnp gpnp] [--time] [--sensors]

OZONE2.rda is in the data folder of R's package `fields`, such as Debian's r-cran-fields. Each test time is predicted
from a random number of its values, five times over. For ozone2, the targets are stations that training never saw.
It needs `rdata`, `eofs`, `iris-sample-data` and the extra `xarray`.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from field_data import DATASETS, read

import renyinp
from renyinp.applied.fields.expert.kriging import Kriging, drift_directions
from renyinp.training.scores.metrics import covered, errors_of

DRAWS, MOST_TARGETS = 5, 500
SUGGESTED, RANDOM, RANDOM_DRAWS = 10, 15, 20
SPACE = ["lon", "lat"]


def splits_of(name, test, rng):
    """Pairs of given and hidden rows."""
    for _, rows in test.groupby("time"):
        for _ in range(DRAWS):
            rows = rows.sample(frac=1, random_state=rng)
            given = rows[~rows.is_unseen][: rng.integers(DATASETS[name].least, DATASETS[name].most + 1)]
            yield given, (rows[rows.is_unseen] if rows.is_unseen.any() else rows.drop(given.index))[:MOST_TARGETS]


def values(rows):
    return torch.tensor(rows.y.to_numpy())


def scores_of(predictive, rows):
    truth = values(rows)[:, None]
    found = {"crps": errors_of(predictive, truth)["crps"], "ll": predictive.log_prob(truth)}
    return {name: each.mean().item() for name, each in (found | {"coverage": covered(predictive, truth)[0]}).items()}


def of_a_field_model(model, test=None):
    """A field model as a method to score. Given `test`, it also sees the same stations at the two times before."""
    inputs = list(model.description.columns.inputs)

    def predict(given, hidden):
        if test is not None:
            now = given.time.iloc[0]
            given = test[test.station.isin(given.station) & test.time.between(now - 2, now)]
        return model.predict(given[inputs], given.y, hidden[inputs], keep_outliers=True)

    return predict


def of_kriging(model):
    directions = drift_directions(model.description.columns, model.description.scales.centre)

    def predict(given, hidden):
        here, there = (model.encoder.places(rows[SPACE].to_numpy(float)) for rows in (given, hidden))
        found = Kriging(here, directions).predict(values(given), there)
        return renyinp.Predictive(found.map(lambda part: part[None, :, None]))

    return predict


def timed(name, fit):
    began = time.perf_counter()
    model = fit()
    print(f"  {name}: fitted in {time.perf_counter() - began:.0f} s", flush=True)
    return model


def methods_for(training, test, given):
    model = timed("default", lambda: renyinp.fit(training, task="time", space=SPACE, y="y", seed=given.seed))
    methods = {"kriging": of_kriging(model), "default": of_a_field_model(model)}
    if given.time:
        linked = timed("--time", lambda: renyinp.fit(training, time="time", space=SPACE, y="y", seed=given.seed))
        methods["--time"] = of_a_field_model(linked, pd.concat([training, test]))
    for name in given.also:
        options = {"model": name, "steps": None if name == "gpnp" else 4000, "seed": given.seed}
        other = timed(name, lambda options=options: renyinp.fit(training, task="time", x=SPACE, y="y", **options))
        methods[name] = lambda given, hidden, other=other: other.predict(given[SPACE], given.y, hidden[SPACE])
    return model, methods


def sensor_errors(model, test, rng):
    """The RMSE at the other places, from the suggested stations alone, and from random ones."""
    test = test[test.groupby("station").time.transform("size") == test.time.nunique()]
    sites = test.drop_duplicates("station")[[*SPACE, "station"]]

    def error(stations):
        is_given = test.station.isin(stations)
        found = renyinp.predict(model, test.assign(y=test.y.where(is_given)), quantiles=[])
        weights = np.cos(np.radians(test.lat[~is_given]))
        return np.average((found.y_mean - test.y)[~is_given] ** 2, weights=weights) ** 0.5

    chosen = renyinp.suggest(model, test[:1].assign(y=np.nan), count=SUGGESTED, candidates=sites)
    return {f"{SUGGESTED} suggested": error(chosen.station)} | {
        f"{count} random": np.mean(
            [error(rng.choice(sites.station, count, replace=False)) for _ in range(RANDOM_DRAWS)]
        )
        for count in (SUGGESTED, RANDOM)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ozone", type=Path)
    parser.add_argument("--choose", action="store_true", help="only the sets on which designs are chosen")
    parser.add_argument("--only", nargs="+", default=list(DATASETS), choices=list(DATASETS))
    parser.add_argument("--also", nargs="+", default=[], help="models of series, given the coordinates as --x")
    parser.add_argument("--time", action="store_true", help="also with the times as --time")
    parser.add_argument("--sensors", action="store_true", help="also try suggest")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", renyinp.Notice)
    shares = {}
    for name in (name for name in given.only if DATASETS[name].is_for_choosing or not given.choose):
        print(name)
        (training, test), rng = read(name, given.ozone), np.random.default_rng(given.seed)
        (model, methods), splits = methods_for(training, test, given), list(splits_of(name, test, rng))
        scores = pd.DataFrame(
            {
                method: pd.DataFrame(scores_of(predict(*split), split[1]) for split in splits).mean()
                for method, predict in methods.items()
            }
        ).T[["crps", "ll", "coverage"]]
        shares[name] = scores["share"] = scores.crps / scores.crps["kriging"]
        print(scores.to_string(float_format="{:.4g}".format), flush=True)
        if given.sensors:
            print(
                "  RMSE:",
                ", ".join(f"{key} {value:.4g}" for key, value in sensor_errors(model, test, rng).items()),
                flush=True,
            )
    print("geometric means:", np.exp(np.log(pd.DataFrame(shares)).mean(axis=1)).round(3).to_dict())


if __name__ == "__main__":
    main()
