"""Regret of qLogExpectedImprovement with a fitted model as its surrogate, beside SingleTaskGP and random search.

    python benchmarks/bayesian_optimisation.py --out regret.png

The functions are Branin's, each with its own coefficients, offset and shift. The model is fitted to 200 of them
at 40 random points, and each method then maximises new ones from the same two random points.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
import torch
from botorch.acquisition import qLogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood

import renyinp
from renyinp.botorch import Surrogate
from renyinp.training.plots.canvas import PALETTE, canvas, shared_legend

BOUNDS = torch.tensor([[0.0, 0.0], [1.0, 1.0]], dtype=torch.float64)


def uniform(*shape):
    return torch.rand(shape, dtype=torch.float64)


def new_function():
    (size, bend, slope, height, waves, offset), shift = 2 * uniform(6) - 1, 0.2 * uniform(2) - 0.1

    def function(x):
        first, second = (15 * (x - shift) - torch.tensor([5, 0])).unbind(-1)
        valley = second - (0.125 + 0.025 * bend) * first**2 + (1.5 + 0.5 * slope) * first - 6 - height
        return (10 * offset - (1 + size / 2) * valley**2 - (10 + 2 * waves) * first.cos())[..., None]

    return function


def proposal(surrogate, y):
    value = qLogExpectedImprovement(surrogate, y.max(), SobolQMCNormalSampler(torch.Size([128])))
    return optimize_acqf(
        value,
        BOUNDS,
        q=1,
        num_restarts=4,
        raw_samples=256,
        options={"maxiter": 20},
        retry_on_optimization_warning=False,
    )[0]


def fitted_gp(x, y):
    gp = SingleTaskGP(x, y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(gp.likelihood, gp))
    return gp


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--functions", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("regret.png"))
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    rows = [torch.cat([x, new_function()(x)], -1) for x in uniform(200, 40, 2)]
    table = pd.DataFrame(torch.cat(rows).numpy(), columns=["a", "b", "y"]).assign(function=lambda t: t.index // 40)
    model = renyinp.fit(table, task="function", x=["a", "b"], y="y", steps=1000)
    methods = {
        "renyinp": lambda x, y: proposal(Surrogate(model, x, y), y),
        "SingleTaskGP": lambda x, y: proposal(fitted_gp(x, y), y),
        "random search": lambda x, y: uniform(1, 2),
    }
    grid, regrets = torch.cartesian_prod(*[torch.linspace(0, 1, 1001, dtype=torch.float64)] * 2), []
    for function, start in [(new_function(), uniform(2, 2)) for _ in range(given.functions)]:
        top = function(grid).max()
        for name, propose in methods.items():
            x = start
            for _ in range(given.rounds):
                x = torch.cat([x, propose(x, function(x))])
            found = (top - function(x)[:, 0].cummax(0).values).clamp(min=1e-3).tolist()
            regrets += [(name, count, regret) for count, regret in enumerate(found, 1) if count > 1]
    spread = (
        pd.DataFrame(regrets, columns=["method", "evaluations", "regret"]).groupby(["method", "evaluations"]).regret
    )
    print("median regret\n", spread.median().unstack().round(2).to_string())
    with canvas(given.out, 6, 3.6) as figure:
        axes = figure.add_subplot(xlabel="evaluations", ylabel="regret: median and quartiles", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        for name, colour in zip(methods, PALETTE, strict=False):
            low, middle, high = (spread.quantile(level)[name] for level in (0.25, 0.5, 0.75))
            axes.plot(middle, color=colour, label=name)
            axes.fill_between(middle.index, low, high, color=colour, alpha=0.15, linewidth=0)
        shared_legend(figure)


if __name__ == "__main__":
    main()
