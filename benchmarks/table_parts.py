"""What the five members and the last network add to `fit`, on the tables that chose its defaults.

    python benchmarks/table_parts.py FOLDER [--folds 2] [--keep DIR]     # FOLDER is as for tables.py

These are the tables of `tables.py --development`, and the four larger ones of table_objectives.py.
Each arm lacks one part. The arms share their series, warps and seeds, and each table counts once.
None gives way to the pooled GP.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from table_objectives import TABLES as LARGER
from table_objectives import scored_and_training
from tables import BASE, BENCHMARK, DEVELOPMENT, SMOOTH, members_gps, read, tested_series
from torch import nn

import renyinp
from renyinp.applied.fitting.settings import FitSettings
from renyinp.applied.inputs.observations.splits import hiding
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.jobs.baselines import POOLED
from renyinp.applied.jobs.scores import ScoredSplits, summary, try_methods
from renyinp.applied.models.tables import read_table_for
from renyinp.applied.tables.expert.baselines import pooled_baselines
from renyinp.applied.tables.fit.ensemble import fit_ensemble
from renyinp.applied.tables.fit.plan import plan_fit
from renyinp.applied.tables.networks.lgp_table import TableLGP
from renyinp.training.scores.paired import paired

WHOLE = "whole"
SMALLER = DEVELOPMENT | SMOOTH


class Constant(nn.Module):
    """A stand-in for a network, which learns one answer for all inputs."""

    def __init__(self, outputs):
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, inputs):
        return self.bias.expand(*inputs.shape[:-1], -1)


class NoLastNetwork(TableLGP):
    """The table model, whose errors have the same learned shape everywhere."""

    name: str = "lgp-table-no-last-network"

    def build(self, inputs, outputs):
        network = super().build(inputs, outputs)
        network.errors = Constant(network.errors[-1].out_features)
        return network


def arms_of(plan):
    (run,) = plan.candidates
    return {
        WHOLE: plan,
        "one member": plan.with_data(run.data.replace(networks=1)),
        "no last network": replace(plan, candidates=[run.replace(model=NoLastNetwork())]),
    }


def cases(folder, folds):
    """Each table's name, the fold's number, the scored rows and the training rows."""
    for name, (task, _, _) in SMALLER.items():
        table = read(name, task, folder)
        for fold, test in enumerate(tested_series(table, 0)[:folds]):
            is_tested = table.series.isin(test)
            yield name, fold, table[is_tested], table[~is_tested]
    for name in LARGER:
        yield name, 0, *scored_and_training(name, folder, 0)


def scores_of(name, scored, training):
    """The scores of each arm, and of the GPs alone."""
    _, x, y = (SMALLER | BENCHMARK)[name]
    plan = plan_fit(read_new_table(training, named_columns("series", x, y)), FitSettings(members=5))
    models = {title: fit_ensemble(arm, "cpu") for title, arm in arms_of(plan).items()}
    whole = models[WHOLE]
    observations = whole.screening().screened(read_table_for(whole, scored).observations)
    methods = {title: model.panel_for(observations) for title, model in models.items()} | {BASE: members_gps(whole)}
    methods[POOLED] = pooled_baselines(whole.reader, whole.baseline)[POOLED]
    splits = ScoredSplits.by_split(hiding(observations, observations.usable_series, 0))
    return summary(try_methods(methods, observations, splits, 0), observations.schema)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=int, default=2, help="run only this many of the five folds")
    parser.add_argument("--keep", type=Path, default=Path("runs/table-parts"), help="so that the run can resume")
    given = parser.parse_args()
    warnings.simplefilter("ignore", renyinp.Notice)
    given.keep.mkdir(parents=True, exist_ok=True)
    found = []
    for name, fold, scored, training in cases(given.folder, given.folds):
        kept = given.keep / f"{Path(name).stem}-{fold}.csv"
        if not kept.exists():
            scores_of(name, scored, training).to_csv(kept)
        found.append(pd.read_csv(kept).assign(table=name))
    scores = pd.concat(found).assign(log_crps_in_percent=lambda rows: 100 * np.log(rows.crps))
    for score in ("log_crps_in_percent", "ll", "coverage"):
        by_table = scores.pivot_table(score, "table", "method", sort=False)
        changes = by_table.drop(columns=WHOLE).sub(by_table[WHOLE], axis=0)
        spans = {arm: paired(list(changes[arm])).text() for arm in changes}
        print(f"Change in {score}:", changes.round(3).to_string(), pd.Series(spans).to_string(), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
