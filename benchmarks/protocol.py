"""Run the paper's own protocol on a GPU, one stack at a time, in a fixed order.

    python benchmarks/protocol.py runs/protocol [--stage NAME]

The same command again resumes. Finished records are copied into `results/`, and a run that has a record there is
not trained again, so the list can be continued on any machine.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from study import copy_records

import renyinp


class Stage(NamedTuple):
    experiments: list[str]
    only: list[str]
    precision: str = "bfloat16"
    seeds: int = 5


def at_both_alphas(words: str) -> list[str]:
    """The filters for an objective at its usual α and at 0."""
    return [f"{words},default", f"{words},alpha=0"]


STAGES = {
    "np": Stage(["table1"], [*at_both_alphas("np,rbf,renyi"), "np,rbf,elbo"]),
    "np-ml": Stage(["table1"], ["np,rbf,ml"]),
    "anp": Stage(["table1"], at_both_alphas("anp,rbf,renyi")),
    "banp": Stage(["table1"], ["banp,rbf,renyi-ml", "banp,rbf,ml"]),
    "tnpd": Stage(["table1"], at_both_alphas("tnpd,rbf,renyi-ml")),
    "tnpd-ml": Stage(["table1"], ["tnpd,rbf,ml"]),
    "noisy-and-annealed": Stage(["table4", "table5"], ["np,rbf,renyi,context_noise=0.3", "np,rbf,alpha=anneal"]),
    "separate-encoders": Stage(["table6"], ["np,rbf,elbo"]),
    # This shows whether bfloat16 hurts the ELBO.
    "np-elbo-tf32": Stage(["table1"], ["np,rbf,elbo"], "tf32"),
    "anp-periodic": Stage(["table1"], at_both_alphas("anp,periodic,renyi")),
    "lotka-volterra": Stage(["table2"], at_both_alphas("lotka-volterra,renyi-ml"), "tf32"),
    "lotka-volterra-ml": Stage(["table2"], ["lotka-volterra,ml"], "tf32"),
    "vnp": Stage(["table1"], ["vnp,rbf,renyi,default"], seeds=1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="The folder for the runs.")
    parser.add_argument("--results", type=Path, default=Path(__file__).parents[1] / "results")
    parser.add_argument("--stage", choices=STAGES, action="append", help="Only this stage. May be repeated.")
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()

    records = arguments.out / "records"
    copy_records(arguments.results, records)
    for name in arguments.stage or STAGES:
        print(name, flush=True)
        renyinp.reproduce(out=arguments.out, budget="paper", device=arguments.device, **STAGES[name]._asdict())
        copy_records(records, arguments.results)


if __name__ == "__main__":
    main()
