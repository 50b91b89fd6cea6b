"""The coverage of 90% intervals on series that are noisier than those of training.

    python benchmarks/misfit.py

It fits 40 straight lines with a noise of 0.2, and predicts half of each of 150 new lines from the other ten points.
"""

import warnings

import numpy as np
import pandas as pd

import renyinp


def lines(count, noise, seed):
    rng, x = np.random.default_rng(seed), np.arange(20)
    y = rng.normal(50, 5, (count, 1)) + rng.normal(0, 0.5, (count, 1)) * x + rng.normal(0, noise, (count, len(x)))
    return pd.DataFrame({"id": np.arange(y.size) // len(x), "x": np.tile(x, count), "y": y.ravel()})


def coverage(model, table, known):
    filled = renyinp.predict(model, table.assign(y=table.y.where(known)))[~known]
    return table.y[~known].between(filled["y_q0.05"], filled["y_q0.95"]).mean()


def main():
    warnings.simplefilter("ignore", renyinp.Notice)
    model = renyinp.fit(lines(40, 0.2, 0), task="id", x="x", y="y")
    print("| noise | gaps | forecasts |")
    for noise in (0.2, 0.4, 1, 4):
        table = lines(150, noise, 1)
        print(
            f"| {noise} | {coverage(model, table, table.x % 2 == 0):.0%} | {coverage(model, table, table.x < 10):.0%} |"
        )


if __name__ == "__main__":
    main()
