"""How soon `suggest` finds a new campaign's best run, beside the past best, a transfer GP and BayBE.

    python benchmarks/campaigns.py FOLDER [--only NAME ...] [--baybe --earlier 8 --campaigns 16] [--misleading 4]

FOLDER holds aryl_halides.csv, arylation_scope.csv and deepar_tuning.csv. The campaigns are split into four folds by
their sorted names. Each is played from nothing, among its own rows, by a model that was fitted to the other folds.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from campaign_peers import baybe_runs, past_means, transfer_gp_runs

import renyinp
from renyinp.applied.experiments.jobs.regrets import RUNS, regrets_of

FOLDS = 4
MISLED_RUNS = 20
SETTINGS = ["num_layers", "num_cells", "dropout_rate_log", "learning_rate_log"]
SETTINGS += ["num_batches_per_epoch_log", "context_length_ratio_log"]


class Dataset(NamedTuple):
    task: str
    x: list[str]
    y: str
    goal: str = "max"
    by_rank: bool = False


DATASETS = {
    "aryl_halides": Dataset("aryl_halide", ["base", "ligand", "additive"], "yield"),
    "arylation_scope": Dataset("pair", ["ligand_name"], "yield"),
    "deepar_tuning": Dataset("task", [f"hp_{name}" for name in SETTINGS], "metric_CRPS", "min", by_rank=True),
    "made_up": Dataset("substrate", ["base", "ligand", "additive"], "yield"),
}


def made_up():
    """Twenty substrates of two families, which favour different ligands."""
    rng = np.random.default_rng(0)
    grid = pd.MultiIndex.from_product([range(3), range(5), range(12)], names=DATASETS["made_up"].x).to_frame(
        index=False
    )

    def effects(size):
        return size * sum(rng.normal(size=column.max() + 1)[column] for _, column in grid.items())

    shared, by_family = effects(0.5), [effects(0.4), effects(0.4)]
    parts = []
    for number in range(20):
        odds = rng.normal(-0.7, 0.8) + shared + by_family[number % 2] + effects(0.2) + rng.normal(0, 0.25, len(grid))
        parts.append(("l" + grid.astype(str)).assign(substrate=f"s{number:02}", **{"yield": 100 / (1 + np.exp(-odds))}))
    return pd.concat(parts, ignore_index=True)


def read(name, folder):
    """A data set's table, with one row for each setting, and a `score` of which more is better."""
    dataset = DATASETS[name]
    table = made_up() if name == "made_up" else pd.read_csv(folder / f"{name}.csv")
    table = table.groupby([dataset.task, *dataset.x], as_index=False)[dataset.y].mean().dropna()
    score = table[dataset.y] * (1 if dataset.goal == "max" else -1)
    return table.assign(score=score.groupby(table[dataset.task]).rank() if dataset.by_rank else score)


def our_runs(model, dataset, rows, runs, count=1):
    """The indices of the rows that `suggest` chooses, `count` at a time."""
    places = []
    named = {"x": dataset.x, "y": dataset.y} if model == "pretrained" else {}
    while len(places) < runs:
        made = rows.iloc[places][[*dataset.x, dataset.y]]
        chosen = renyinp.suggest(model, made, goal=dataset.goal, count=count, candidates=rows[dataset.x], **named)
        places += chosen[dataset.x].merge(rows[dataset.x].reset_index(), how="left")["index"].tolist()
    return places


def shuffled(table, dataset):
    """The table with each factor's levels permuted, in the same way in every campaign."""
    rng = np.random.default_rng(0)
    levels = {name: table[name].unique() for name in dataset.x}
    return table.replace({name: dict(zip(own, rng.permutation(own), strict=True)) for name, own in levels.items()})


def fitted(name, earlier, given, label):
    dataset = DATASETS[name]
    out = given.keep and given.keep / f"{name}-{label}.safetensors"
    began = time.process_time()
    model = renyinp.fit(earlier, task=dataset.task, x=dataset.x, y=dataset.y, out=out, **given.settings)
    return model, time.process_time() - began


def regrets_in(name, given):
    dataset = DATASETS[name]
    table = read(name, given.folder)
    names = sorted(table[dataset.task].unique())
    found = []
    for fold in range(given.folds):
        earlier = table[~table[dataset.task].isin(names[fold::FOLDS])]
        if given.earlier:
            kept = np.random.default_rng(fold).permutation(earlier[dataset.task].unique())[: given.earlier]
            earlier = earlier[earlier[dataset.task].isin(kept)]
        model, seconds = fitted(name, earlier, given, f"{fold}-of-{given.earlier}" if given.earlier else fold)
        print(f"{name}, fold {fold}: a fit takes {seconds:.0f} CPU seconds", flush=True)
        for campaign in names[: given.campaigns][fold::FOLDS]:
            rows = table[table[dataset.task] == campaign].reset_index(drop=True)
            methods = {
                "ours": (our_runs, model, dataset, rows, RUNS),
                "past best": (lambda *parts: np.argsort(-past_means(*parts))[:RUNS], earlier, dataset, rows),
                "transfer GP": (transfer_gp_runs, earlier, dataset, rows, RUNS),
            }
            if not given.quick:
                methods["ours, as one batch"] = (our_runs, model, dataset, rows, RUNS, RUNS)
            if given.baybe:
                methods["BayBE"] = (baybe_runs, earlier, dataset, rows, RUNS)
            for method, (choose, *arguments) in methods.items():
                began = time.process_time()
                regrets = regrets_of(rows.score.to_numpy(), choose(*arguments))
                found.append((campaign, method, regrets.mean(), regrets[-1], (time.process_time() - began) / RUNS))
    return pd.DataFrame(found, columns=["campaign", "method", "mean", "last", "seconds a run"])


def misled_regrets(name, given):
    """The regrets in the first fold's campaigns: with earlier campaigns that mislead, and with none."""
    dataset = DATASETS[name]
    table = read(name, given.folder)
    held_out = sorted(table[dataset.task].unique())[::FOLDS]
    model, _ = fitted(name, shuffled(table[~table[dataset.task].isin(held_out)], dataset), given, "shuffled")
    found = []
    for campaign in held_out[: given.misleading]:
        rows = table[table[dataset.task] == campaign].reset_index(drop=True)
        for method, used in {"misled": model, "alone": "pretrained"}.items():
            regrets = regrets_of(rows.score.to_numpy(), our_runs(used, dataset, rows, MISLED_RUNS))
            found.append((campaign, method, regrets.mean(), regrets[-1]))
    return pd.DataFrame(found, columns=["campaign", "method", "mean", "last"])


def show(found):
    summary = found.drop(columns="campaign").groupby("method", sort=False).mean()
    by_campaign = found.pivot_table("mean", "campaign", "method", sort=False)
    differences = by_campaign.sub(by_campaign.iloc[:, 0], axis=0)
    summary = summary.assign(campaigns=differences.count(), less_the_first=differences.mean(), se=differences.sem())
    print(summary.round(2).to_string(), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=DATASETS, default=list(DATASETS)[:3])
    parser.add_argument("--folds", type=int, default=FOLDS, help="run only this many of the folds")
    parser.add_argument("--settings", type=json.loads, default={}, help="arguments of fit, as JSON")
    parser.add_argument("--quick", action="store_true", help="without the batches")
    parser.add_argument("--baybe", action="store_true", help="also run BayBE, which is slow")
    parser.add_argument("--campaigns", type=int, help="play only the first so many of each table")
    parser.add_argument("--earlier", type=int, help="give every method only this many earlier campaigns")
    parser.add_argument("--misleading", type=int, default=0, help="run this many with shuffled earlier ones instead")
    parser.add_argument("--keep", type=Path, help="a folder for the models, so that the run can resume")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in given.only:
        show((misled_regrets if given.misleading else regrets_in)(name, given))


if __name__ == "__main__":
    main()
