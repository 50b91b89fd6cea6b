"""Time a step of a researcher's own loop beside a step of `train`, at the paper's settings.

    python benchmarks/own_loop.py [--data mnist --data-dir DIR]

The two take turns, on one thread. Each figure includes drawing the tasks.
"""

import argparse
from pathlib import Path

import torch

import renyinp
from renyinp import nn
from renyinp.paper.speed.contenders import Ours
from renyinp.paper.speed.gauges import seconds

CPU = torch.device("cpu")


def own_step(run, data_dir):
    model = nn.Model(run.model, *run.data.shape)
    optimiser = torch.optim.Adam(model.parameters(), run.training.learning_rate, fused=True)
    batches = iter(nn.TaskDataset(run.data, data_dir=data_dir))

    def step():
        optimiser.zero_grad()
        model.loss(*next(batches)).backward()
        optimiser.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=["np", "anp", "tnpd"])
    parser.add_argument("--data", default="rbf")
    parser.add_argument("--data-dir", type=Path)
    parser.add_argument("--steps", type=int, default=32, help="The steps of each turn.")
    parser.add_argument("--rounds", type=int, default=8)
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    for model in arguments.models:
        run = renyinp.Run(model=model, data=arguments.data)
        steps = Ours([run], run.data.source("train", arguments.data_dir), CPU).step, own_step(run, arguments.data_dir)
        turns = [[seconds(step, arguments.steps, CPU) for step in steps] for _ in range(arguments.rounds)]
        in_train, in_own_loop = 1e3 * torch.tensor(turns).mean(0)
        print(f"{model}: {in_train:.1f} ms in train, {in_own_loop:.1f} ms in an own loop, {in_own_loop / in_train:.2f}")


if __name__ == "__main__":
    main()
