"""What α and the latent variable do for `fit`, on four tables.

    python benchmarks/table_objectives.py FOLDER [--seeds 2] [--keep DIR]     # FOLDER is as for tables.py

A default may be chosen on these scores, so the benchmark's test series are left out, and a quarter of the rest are
scored. The arms of a seed share their series, GP and batches. Each has one network, where `fit` averages five.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from tables import BASE, BENCHMARK, members_gps, read

import renyinp
from renyinp.applied.fitting.settings import FitSettings
from renyinp.applied.inputs.observations.splits import hiding
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.jobs import baselines
from renyinp.applied.jobs.scores import ScoredSplits, against, summary, try_methods
from renyinp.applied.models.tables import read_table_for
from renyinp.applied.tables.expert.baselines import pooled_baselines
from renyinp.applied.tables.fit.ensemble import fit_ensemble
from renyinp.applied.tables.fit.plan import plan_fit
from renyinp.training.scores.paired import paired

TABLES = ("battery.csv", "rr_lyrae.csv", "survival/pbcseq", "gapminder/gapminder")
ALPHAS = (0, 0.3, 0.7, 1)


def arms_of(run):
    arms = {f"α = {alpha}": run.replace(objective=run.objective.replace(alpha=alpha)) for alpha in ALPHAS}
    without_latent = run.replace(model=run.model.replace(latent=0), objective=run.objective.replace(particles=1))
    return arms | {"no latent": without_latent}


def scored_and_training(name, folder, seed):
    """A quarter of the series that the benchmark doesn't test, and the rest of them."""
    table = read(name, BENCHMARK[name][0], folder)
    names = np.random.default_rng(0).permutation(sorted(table.series.unique()))
    names = np.random.default_rng(seed).permutation(names[len(names) // 4 :])
    return [table[table.series.isin(part)] for part in np.split(names, [len(names) // 4])]


def scores_of(name, folder, seed):
    """Each arm's CRPS, as a share of the pooled GP's."""
    _, x, y = BENCHMARK[name]
    scored, training = scored_and_training(name, folder, seed)
    plan = plan_fit(read_new_table(training, named_columns("series", x, y)), FitSettings(members=1, seed=seed))
    arms = arms_of(plan.candidates[0])
    models = {title: fit_ensemble(replace(plan, candidates=[run]), "cpu") for title, run in arms.items()}
    first = next(iter(models.values()))
    observations = first.screening().screened(read_table_for(first, scored).observations)
    methods = {title: model.panel_for(observations) for title, model in models.items()} | {BASE: members_gps(first)}
    pooled = {baselines.POOLED: pooled_baselines(first.reader, first.baseline)[baselines.POOLED]}
    scored_splits = ScoredSplits.by_split(hiding(observations, observations.usable_series, seed))
    scores = summary(try_methods(methods | pooled, observations, scored_splits, seed), observations.schema)
    return pd.Series({title: against(scores, title) for title in methods})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--keep", type=Path, default=Path("runs/table-objectives"), help="so that the run can resume")
    given = parser.parse_args()
    warnings.simplefilter("ignore", renyinp.Notice)
    given.keep.mkdir(parents=True, exist_ok=True)
    found = {}
    for seed in range(given.seeds):
        for name in TABLES:
            kept = given.keep / f"{Path(name).stem}-{seed}.csv"
            if not kept.exists():
                scores_of(name, given.folder, seed).to_csv(kept)
            found[Path(name).stem, seed] = pd.read_csv(kept, index_col=0).squeeze()
    shares = pd.DataFrame(found).T
    changes = 100 * np.log(shares.iloc[:, 1:].div(shares.iloc[:, 0], axis=0))
    spans = ["{0.mean:+.1f}% ({0.low:+.1f} to {0.high:+.1f})".format(paired(list(each))) for _, each in changes.items()]
    print(shares.groupby(level=0, sort=False).mean().T.round(3).assign(change=["", *spans]).to_string())


if __name__ == "__main__":
    main()
