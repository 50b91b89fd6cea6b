"""Time and peak memory of `fit` and `predict`, as whole commands, at a usual size and at ten times that.

    python benchmarks/table_sizes.py [forecasts]

Each series has 100 rows. For `predict`, the first `known` of them have a y.
With the word `forecasts`, it times `predict pretrained --horizon 12` on monthly series instead.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def write(path, rows, known=100):
    rng, day = np.random.default_rng(rows), np.arange(100)
    level, rate = rng.normal([50, 0.03], [10, 0.005], (rows // 100, 2)).T[..., None]
    y = np.where(day < known, level * (1 - np.exp(-rate * day)) + rng.normal(0, 1, (rows // 100, 100)), np.nan)
    pd.DataFrame({"id": np.arange(rows) // 100, "day": np.arange(rows) % 100, "y": y.flatten().round(2)}).to_csv(
        path, index=False
    )
    return path


def usage_of(*arguments):
    """The time and memory that a whole command used."""
    command = [sys.executable, "-m", "renyinp", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {shlex.join(command)}")
    return usage


def measure(name, *arguments):
    began = time.perf_counter()
    usage = usage_of(*arguments)
    print(f"| {name} | {time.perf_counter() - began:.0f} s | {usage.ru_maxrss / 1e6:.2f} GB |", flush=True)


def write_months(path, series):
    rng, months = np.random.default_rng(series), pd.date_range("2010-01", periods=100, freq="MS").strftime("%Y-%m")
    with path.open("w") as file:
        # In parts, since a command's peak memory would otherwise start from this process's.
        for first in range(0, series, 1000):
            y = 200 + 20 * np.sin(np.arange(100) * np.pi / 6) + rng.normal(size=(1000, 100)).cumsum(1)
            part = {"id": first + np.arange(y.size) // 100, "month": np.tile(months, 1000), "y": y.ravel().round(2)}
            pd.DataFrame(part).to_csv(file, header=first == 0, index=False)
    return path


def forecasts(table, out):
    options = "--task", "id", "--x", "month", "--y", "y", "--horizon", 12, "--out", out
    for series in (10_000, 100_000):
        measure(f"{series:,} series", "predict", "pretrained", write_months(table, series), *options)


def tables(table, model, out):
    for rows in (100_000, 1_000_000):
        columns = "--task", "id", "--x", "day", "--y", "y"
        measure(f"`fit`, {rows:,} rows", "fit", write(table, rows), *columns, "--out", model, "--overwrite")
    for rows, known in ((100_000, 10), (1_000_000, 10), (1_000_000, 90)):
        measure(f"`predict`, {rows:,} rows, {known}% known", "predict", model, write(table, rows, known), "--out", out)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        table, model, out = (Path(scratch) / name for name in ("table.csv", "model.safetensors", "out.csv"))
        if sys.argv[1:] == ["forecasts"]:
            forecasts(table, out)
        else:
            tables(table, model, out)


if __name__ == "__main__":
    main()
