"""The time and peak memory of one ANP prediction by context size, with exact and with Nyström attention.

python benchmarks/long_context.py
"""

import argparse
import multiprocessing
import resource
import time

import numpy as np

import renyinp

QUERIES = 100


def measure(points, landmarks):
    """Measure one prediction of an untrained ANP. Call it in a new process, since peak memory never falls."""
    run = renyinp.Run(model={"name": "anp", "landmarks": landmarks}, data="rbf")
    model, x = renyinp.TrainedModel(run, run.build(), 0, 0.0), np.random.default_rng(0).uniform(-2, 2, points)
    model.predict(x[:QUERIES], x[:QUERIES], x[:QUERIES])
    before, seconds = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    while len(seconds) < 5 and sum(seconds) < 3:
        start = time.perf_counter()
        model.predict(x, np.sin(3 * x), x[:QUERIES])
        seconds.append(time.perf_counter() - start)
    return min(seconds), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--landmarks", type=int, default=16)
    parser.add_argument("--exact-up-to", type=int, default=30_000, help="the largest context for exact attention")
    options = parser.parse_args()
    print("| Context points | Exact | Nyström |\n| --- | --- | --- |")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for points in (1000, 3000, 10_000, 30_000, 100_000):
            cells = [
                "{:.3f} s, {:.0f} MB".format(*pool.apply(measure, (points, landmarks)))
                if landmarks or points <= options.exact_up_to
                else "not measured"
                for landmarks in (0, options.landmarks)
            ]
            print(f"| {points:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
