"""Whether α matters to `fit`: five objectives on four tables, clean and with 5% of the training values corrupted.

    python benchmarks/table_objectives.py FOLDER [--keep DIR]     # FOLDER is as for tables.py

A default may be chosen on these scores, so the benchmark's test series are left out, and a quarter of the rest are
scored. The objectives share their GP, first weights and batches. Each has one network, where `fit` averages five.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from tables import BENCHMARK, read

import renyinp
from renyinp.fitting.ensemble import fit_ensemble, plan_fit
from renyinp.fitting.settings import FitSettings
from renyinp.jobs.baselines import MODEL
from renyinp.metrics.paired import paired
from renyinp.observations.tables import named_columns, read_new_table

TABLES = ("battery.csv", "rr_lyrae.csv", "survival/pbcseq", "gapminder/gapminder")
OBJECTIVES = {f"α = {alpha}": {"name": "renyi", "alpha": alpha} for alpha in (0.7, 0, 0.3, 1)} | {
    "renyi-ml": {"name": "renyi-ml"}
}
DEFAULT = "α = 0.7"
CORRUPTED_SHARE = 0.05


def corrupted(table, outputs):
    """Some values are swapped for those of other rows, as when records are mixed up. No range check can find them."""
    rng, table = np.random.default_rng(0), table.copy()
    for output in outputs:
        chosen = table[output].notna() & (rng.random(len(table)) < CORRUPTED_SHARE)
        table.loc[chosen, output] = rng.choice(table[output].dropna(), chosen.sum())
    return table


def scores_of(name, folder, is_corrupted):
    """Each objective's CRPS, as a geometric mean over the outputs, and its coverage."""
    task, x, y = BENCHMARK[name]
    table = read(name, task, folder)
    names = np.random.default_rng(0).permutation(sorted(table.series.unique()))
    names = names[len(names) // 4 :]
    scored, training = (table[table.series.isin(part)] for part in np.split(names, [len(names) // 4]))
    parsed = read_new_table(corrupted(training, y) if is_corrupted else training, named_columns("series", x, y))
    plan, rows = plan_fit(parsed, FitSettings(members=1, objective=list(OBJECTIVES.values()))), {}
    for title, run in zip(OBJECTIVES, plan.candidates, strict=True):
        scores = renyinp.score(fit_ensemble(replace(plan, candidates=[run]), "cpu"), scored)
        own = scores[scores.method == MODEL]
        rows[title] = {"crps": np.exp(np.log(own.crps).mean()), "coverage": own.coverage.mean()}
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, default=Path("runs/table-objectives"), help="so that the run can resume")
    given = parser.parse_args()
    warnings.simplefilter("ignore", renyinp.Notice)
    given.keep.mkdir(parents=True, exist_ok=True)
    for condition in ("clean", "corrupted"):
        found = {}
        for name in TABLES:
            kept = given.keep / f"{Path(name).stem}-{condition}.csv"
            if not kept.exists():
                scores_of(name, given.folder, condition == "corrupted").to_csv(kept)
            found[Path(name).stem] = pd.read_csv(kept, index_col=0)
        crps = pd.DataFrame({name: scores.loc["crps"] for name, scores in found.items()})
        print(f"| {condition} |", " | ".join(found), "| Change in CRPS | Coverage |")
        for title, row in crps.iterrows():
            change = paired((100 * np.log(row / crps.loc[DEFAULT])).tolist())
            summary = "" if title == DEFAULT else f"{change.mean:+.1f}% ({change.low:+.1f} to {change.high:+.1f})"
            coverage = np.mean([scores.loc["coverage", title] for scores in found.values()])
            cells = [*(f"{value:.4g}" for value in row), summary, f"{coverage:.0%}"]
            print(f"| {title} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
