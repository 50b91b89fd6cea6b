"""The coverage of 90% intervals of totals, over a horizon and over series, and the time that sample paths take.

    python benchmarks/totals.py [NAME...]

Beside each is the coverage if the steps, or the series, were taken as independent.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from forecast_data import load

import renyinp

COLUMNS = {"task": "series", "x": "date", "y": "y"}
WINDOWS = {"txhousing": 12, "pizzaplace": 10, "Birthdays": 12, "flights": 60}


def coverages(model, data, past, future):
    whole = future.groupby("series").y.count() == data.horizon
    whole &= past.groupby("series").tail(1).set_index("series").y.notna() & (past.groupby("series").y.count() > 12)
    past, future = (part[part.series.isin(whole.index[whole])] for part in (past, future))
    rows = renyinp.predict(model, past, **COLUMNS, horizon=data.horizon)
    for total, key in (("horizon", "series"), ("series", "date")):
        found = renyinp.predict(model, past, **COLUMNS, horizon=data.horizon, total=total).set_index(key)
        actual, spread = future.groupby(key).y.sum(), (rows.y_std**2).groupby(rows[key]).sum() ** 0.5
        yield total, actual.between(found["y_q0.05"], found["y_q0.95"]).mean()
        yield f"{total}, independent", ((actual - found.y_mean).abs() < 1.645 * spread).mean()


def main():
    warnings.simplefilter("ignore", renyinp.Notice)
    model = renyinp.load("pretrained")
    for name in sys.argv[1:] or WINDOWS:
        data = load(name)._replace(windows=WINDOWS.get(name, 1))
        found = pd.DataFrame([dict(coverages(model, data, *split)) for split in data.splits()]).mean()
        print(
            f"| {name} | {data.windows} windows |",
            " | ".join(f"{key}: {value:.0%}" for key, value in found.items()),
            "|",
            flush=True,
        )
    began = time.perf_counter()
    paths = renyinp.predict(model, load("txhousing").table, **COLUMNS, horizon=12, samples=200)
    print(f"200 paths of 12 steps for {len(np.unique(paths.series))} series: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
