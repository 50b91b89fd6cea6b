"""One campaign with no earlier ones: `suggest pretrained`, beside BoTorch's default GP and log EI.

    python benchmarks/single_campaigns.py [--seeds 8]

Both go on from the same first runs, which are our design's.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import torch
from bayesian_optimisation import fitted_gp
from botorch.acquisition import LogExpectedImprovement
from botorch.optim import optimize_acqf
from botorch.test_functions import Branin, Hartmann

import renyinp

FUNCTIONS = {"Branin": (Branin(), 8, 20), "Hartmann-6": (Hartmann(6), 12, 36)}
"""The test functions, each with its number of initial runs, and of all runs."""


def values_at(function, x):
    low, high = function.bounds
    return function(low + x * (high - low))


def ours(x, y, seed, count=1):
    names = [f"x{at}" for at in range(x.shape[1])]
    runs = pd.DataFrame(x.numpy(), columns=names).assign(y=y.numpy())
    factors = {name: {"from": 0, "to": 1} for name in names}
    chosen = renyinp.suggest("pretrained", runs, goal="min", y="y", factors=factors, count=count, seed=seed)
    return torch.tensor(chosen[names].to_numpy(float))


def botorchs(x, y, seed):
    torch.manual_seed(seed)
    value = LogExpectedImprovement(fitted_gp(x, -y[:, None]), -y.min())
    bounds = torch.tensor([[0.0], [1.0]]).expand(2, x.shape[1]).double()
    return optimize_acqf(value, bounds, q=1, num_restarts=10, raw_samples=512)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=8)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, (function, first, runs) in FUNCTIONS.items():
        found = []
        for seed in range(given.seeds):
            for choose in (ours, botorchs):
                x = ours(torch.empty(0, function.dim), torch.empty(0), seed, first)
                began = time.process_time()
                while len(x) < runs:
                    x = torch.cat([x, choose(x, values_at(function, x), seed)])
                regret = values_at(function, x).min().item() - function.optimal_value
                found.append((choose.__name__, regret, (time.process_time() - began) / (runs - first)))
        table = pd.DataFrame(found, columns=["method", "regret", "seconds a run"])
        print(f"{name}, after {runs} runs:", table.groupby("method").agg(["median", "mean"]).round(3), sep="\n")
        ratios = pd.Series(np.log(table.regret[::2].to_numpy() / table.regret[1::2].to_numpy()))
        print(f"The log of our regret over BoTorch's is {ratios.mean():.2f} ± {ratios.sem():.2f}", flush=True)


if __name__ == "__main__":
    main()
