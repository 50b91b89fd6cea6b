"""What each part of the default model, and α, is worth on validation tasks. It resumes.

python benchmarks/ablation.py runs/ablation
"""

import argparse

import renyinp

VARIANTS = {
    "default: renyi, α = 0.7": {},
    "α = 0": {"objective": {"alpha": 0}},
    "α = 1": {"objective": {"alpha": 1}},
    "pointwise objective": {"objective": {"name": "pointwise"}},
    "no cycle search": {"model": {"cycles": 0}},
    "one Gaussian": {"model": {"components": 1}},
    "y not standardised": {"model": {"standardise": False}},
    "no absolute x": {"model": {"absolute_x": False}},
}
DATA = ("rbf", "periodic")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    print(f"| Variant | {' | '.join(DATA)} |\n|{' --- |' * (1 + len(DATA))}")
    for label, changes in VARIANTS.items():
        cells = []
        for data in DATA:
            model, objective = {"name": "rtnp"} | changes.get("model", {}), changes.get("objective", {})
            run = renyinp.Run(
                model=model, data=data, objective=objective, training={"steps": options.steps, "validations": 1}
            )
            scores = [result.validation_ll for result in renyinp.train(run.sweep(seeds=options.seeds), options.out)]
            cells.append(f"{sum(scores) / len(scores):.3f}")
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
