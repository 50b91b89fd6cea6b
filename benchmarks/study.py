"""Run the study of the Rényi objective, in its fixed order. docs/reproduce.md gives the design.

    python benchmarks/study.py runs/study [--part 0 --parts 2]

The same command again resumes. Finished records are copied into `results/`, and a run that has a record there is
not trained again, so the study can be continued on any machine.
"""

import argparse
import shutil
from pathlib import Path
from typing import NamedTuple

import torch

import renyinp


class Stage(NamedTuple):
    experiment: str
    only: str
    budget: str = "study"
    steps: int | None = None
    seeds: int | None = None


LATENT_ARMS = ("elbo", "renyi,default", "renyi,alpha=0", "ml")
TNPD_ARMS = ("ml", "renyi-ml,default", "renyi-ml,alpha=0")
# The paper trains on a third as many Lotka-Volterra tasks as GP tasks, so this is the same fifth of its protocol.
LOTKA_VOLTERRA_STEPS = 6000
# A VNP's step costs over ten times an NP's.
VNP_STEPS = 1000
# The ConvNP learns in far fewer steps than the NP, and each costs twice as much or more.
CONVNP_STEPS = 4000
# The ANP and 50 particles cost two to three times the NP. Their full-length runs replace these in the results.
FIRST_LOOK_STEPS = 4000

STAGES = [
    # 1. The NP on the three kernels, and TNP-D on data unlike its training data.
    *(Stage("table1", f"np,{kernel},{arm}") for kernel in ("rbf", "matern", "periodic") for arm in LATENT_ARMS),
    *(Stage("table2", f"lotka-volterra,{arm}", steps=LOTKA_VOLTERRA_STEPS) for arm in TNPD_ARMS),
    # 2. The other models on RBF.
    *(Stage("table1", f"anp,rbf,{arm}", steps=FIRST_LOOK_STEPS) for arm in LATENT_ARMS[:3]),
    *(Stage("table1", f"anp,rbf,{arm}") for arm in LATENT_ARMS),
    *(Stage("table1", f"banp,rbf,{arm}") for arm in ("elbo", "renyi-ml", "renyi", "ml")),
    *(Stage("table1", f"tnpd,rbf,{arm}") for arm in TNPD_ARMS),
    *(Stage("table1", f"vnp,rbf,{arm}", steps=VNP_STEPS) for arm in LATENT_ARMS[:3]),
    # 3. The NP with a noisy context, annealed α, separate encoders, and one particle against many.
    *(Stage("table4", f"np,rbf,{arm}") for arm in ("elbo", "renyi,alpha=0.7", "renyi,alpha=0")),
    Stage("table5", "np,rbf,alpha=anneal"),
    Stage("table6", "np,rbf,elbo"),
    *(
        Stage("figure4", f"np,particles={count}", steps=steps)
        for steps in (FIRST_LOOK_STEPS, None)
        for count in (1, 50)
    ),
    # 4. Whether long runs rank as the short ones do.
    *(Stage("table1", f"np,rbf,{arm}", budget="paper", seeds=1) for arm in ("elbo", "ml")),
    # 5. The ConvNP, which the paper lacks.
    *(Stage("convnp", f"convnp,{arm}", steps=CONVNP_STEPS) for arm in LATENT_ARMS[:3]),
]


def copy_records(source: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for record in source.glob("*.json"):
        if not (destination / record.name).exists():
            shutil.copy(record, destination)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="The folder for the runs.")
    parser.add_argument("--results", type=Path, default=Path(__file__).parents[1] / "results")
    parser.add_argument("--parts", type=int, default=1, help="How many processes share the stages, one core each.")
    parser.add_argument("--part", type=int, default=0, help="Which of them this is, from 0.")
    parser.add_argument("--only", default="", help="Only the stages whose runs' words have this text.")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    records = arguments.out / "records"
    copy_records(arguments.results, records)
    for stage in [each for each in STAGES if arguments.only in each.only][arguments.part :: arguments.parts]:
        print(stage, flush=True)
        renyinp.reproduce(
            stage.experiment, arguments.out, budget=stage.budget, only=stage.only, steps=stage.steps, seeds=stage.seeds
        )
        copy_records(records, arguments.results)


if __name__ == "__main__":
    main()
