"""What each part of `fit --horizon` adds, and whether a latent variable would help its neural process.

    python benchmarks/related.py FOLDER [--only orange_juice txhousing ...] [--alphas 0 0.3 0.7 1] [--seeds 3]

FOLDER is as for demand.py, and the losses are that script's or forecasting.py's, with each series counting once.
Without `--alphas` it takes the parts away one by one. With them it scores the process alone, and runs of one seed
share their weights and windows.
"""

import argparse
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import demand
import forecast_data
import forecasting
import numpy as np
import torch

import renyinp
from renyinp.applied.forecasts.fit.process import STEPS, RelatedPlan
from renyinp.applied.inputs.observations.screening import Screening
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.inputs.spreadsheets.spelling import Spelling


def problem(name, folder):
    """The rows to learn from, the horizon, and a function from a model to its loss and its coverage."""
    if name in demand.DATASETS:
        dataset = demand.DATASETS[name]
        table = demand.read(folder / f"{name}.csv.gz", dataset)
        past, columns, horizon = demand.first_past(table, dataset), dataset.columns, dataset.horizon

        def scores_of(model):
            loss, found = demand.scores_of(partial(demand.ours, model), table, dataset)
            return loss, found.inside.mean()
    else:
        data = forecast_data.load(name, 10 if name == "Birthdays" else 1)
        past, horizon = next(data.splits())[0], data.horizon
        columns = {"task": "series", "x": ["date", *data.inputs], "y": "y"}
        naive = forecasting.scores_of(forecasting.seasonal_naive, data)[1]

        def scores_of(model):
            _, loss, coverage, _ = forecasting.scores_of(partial(forecasting.ours, model), data)
            return loss / naive, coverage

    read = read_new_table(past, named_columns(**columns), Spelling(), is_for_forecasts=True)
    return Screening(False, by_series=True).screened(read.observations), horizon, scores_of


@dataclass(frozen=True)
class WithALatent(RelatedPlan):
    """The plan with a latent variable of four numbers, trained by the Rényi bound."""

    alpha: float = 0.0

    def _run(self, layout):
        run = super()._run(layout)
        objective = {"name": "renyi", "alpha": self.alpha, "particles": 3}
        return run.replace(model=run.model.replace(latent=4), objective=objective)


def alone(model):
    return replace(model, related=replace(model.related, blend=model.related.blend.replace(share=1, stretch=1)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=["orange_juice", "txhousing", "Tourism monthly"])
    parser.add_argument("--alphas", nargs="+", type=float)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    shipped = renyinp.load("pretrained")
    for name in given.only:
        observations, horizon, scores_of = problem(name, given.folder)
        plan = RelatedPlan(horizon, STEPS, seed=0)

        def with_process(model, plan, observations=observations):
            return replace(model, related=plan.fitted(observations, model.forecaster, None))

        if given.alphas:
            plans = {f"α = {alpha:g}": WithALatent(horizon, STEPS, seed=0, alpha=alpha) for alpha in given.alphas}
            for title, each in (plans | {"no latent": plan}).items():
                models = (alone(with_process(shipped, replace(each, seed=seed))) for seed in range(given.seeds))
                losses = np.array([scores_of(model)[0] for model in models])
                print(f"{name}, {title}: {losses.mean():.3f}, by seed {losses.round(3)}", flush=True)
            continue
        whole = with_process(shipped, plan)
        models = {"pretrained": shipped, "the process alone": alone(whole), "the blend": whole}
        cells = ("{}: {:.3f}, covering {:.0%}".format(title, *scores_of(model)) for title, model in models.items())
        print(f"{name}, with {whole.related.blend}", *cells, sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
