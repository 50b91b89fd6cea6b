"""The three convolutional models beside those of `neuralprocesses`, at the same size and on the same tasks.

    python benchmarks/convolutional.py [--seconds 90] [--data eq] [--only convgnp]

Both have the same grid, width and reach, the same batches, and the same optimiser and schedule. First their steps are
timed in turn. Then ours trains for about `--seconds` of one core, and theirs for as long as that took.
The ConvNPs train by maximum likelihood, as Foong et al. advise. It needs `neuralprocesses`.
"""

import argparse
import tempfile
import time
import warnings

import numpy as np
import torch

import renyinp
from renyinp.method.tasks import Tasks
from renyinp.paper.speed.contenders import Ours
from renyinp.training.schedule import learning_rate
from renyinp.training.scores.test_tasks import held_out_tasks, score

with warnings.catch_warnings(action="ignore"):
    import neuralprocesses.torch as nps

MODELS = ("convcnp", "convgnp", "convnp")
PARTICLES, TEST_PARTICLES, TEST_TASKS, SHIFT = 8, 50, 1024, 4
ROUNDS, STEPS_A_ROUND = 9, 10


def run_of(name, data, seed, steps=1000):
    training = {"steps": steps, "validations": 1, "validation_tasks": 16}
    objective = {"name": "ml", "particles": PARTICLES}
    return renyinp.Run(model=name, data=data, objective=objective, training=training, seed=seed)


class Peer:
    """A model of `neuralprocesses`. That has no masks, so tasks are batched by size and cut to the shortest context."""

    def __init__(self, run):
        self.run, self.done, settings = run, 0, run.model
        torch.manual_seed(run.seed)
        self.network = nps.construct_convgnp(
            points_per_unit=settings.window(1).density,
            unet_channels=(settings.width,) * (settings.levels - 1),
            likelihood="lowrank" if settings.name == "convgnp" else "het",
            num_basis_functions=2 * getattr(settings, "waves", 1),
            dim_lv=getattr(settings, "latent", 0),
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        self.source, self.generator, self.batches = run.data.source("train"), torch.Generator(), []
        self.generator.manual_seed(run.seed)

    def step(self, share_done=0.0):
        if not self.batches:
            tasks = self.source.sample(4096, self.generator)
            rows = tasks.context.extent.argsort().view(-1, self.run.training.batch_size)
            self.batches = [tasks.select(each) for each in rows[torch.randperm(len(rows), generator=self.generator)]]
        self.optimiser.param_groups[0]["lr"] = learning_rate(
            self.run.training, int(share_done * self.run.training.steps)
        )
        self.optimiser.zero_grad()
        (-self.joint_lls(self.batches.pop(), PARTICLES).mean()).backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.run.training.clip_norm)
        self.optimiser.step()
        self.done += 1

    def joint_lls(self, tasks, particles):
        context = tasks.context.resized(int(tasks.context.extent.min()))
        parts = (part.mT for part in (context.x, context.y, tasks.target.x, tasks.target.y))
        samples = particles if self.run.model.name == "convnp" else 1
        return nps.loglik(self.network, *parts, num_samples=samples, normalise=True)

    @torch.no_grad()
    def joint_ll(self, tasks):
        sizes = tasks.context.extent
        return torch.cat([self.joint_lls(tasks.select(sizes == n), TEST_PARTICLES) for n in sizes.unique()]).mean()


def seconds_of(work, times=1):
    began = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - began) / times


def step_seconds(run):
    """The median seconds of our step and of theirs, drawing the tasks included, and the sizes of the two networks."""
    peer, source = Peer(run), run.data.source("train")
    steps = Ours([run], source, torch.device("cpu")).step, peer.step
    rounds = [[seconds_of(step, STEPS_A_ROUND) for step in steps] for _ in range(ROUNDS)]
    drawing = seconds_of(lambda: source.sample(1024, torch.Generator())) * run.training.batch_size / 1024
    sizes = (sum(weight.numel() for weight in each.parameters()) for each in (run.build(), peer.network))
    return np.median(rounds, 0) + drawing, tuple(sizes)


def compare(name, given):
    (ours, theirs), sizes = step_seconds(run_of(name, given.data, given.seed))
    print(f"{name}: {sizes[0]:,} weights against {sizes[1]:,}")
    print(f"  a step: {1000 * ours:.1f} ms against {1000 * theirs:.1f}, or {theirs / ours:.2f} times", flush=True)
    if not given.seconds:
        return
    run = run_of(name, given.data, given.seed, int(given.seconds / ours))
    tasks, results, peer = held_out_tasks(run.data.source("test"), TEST_TASKS), [], Peer(run)
    shifted = Tasks(*(points._replace(x=points.x + SHIFT) for points in tasks))
    with tempfile.TemporaryDirectory() as out:
        seconds = seconds_of(lambda: results.extend(renyinp.train(run, out, device="cpu")))
        model = renyinp.load(results[0].folder, device="cpu")
    plain, moved = (score(model, each, TEST_PARTICLES).joint_ll for each in (tasks, shifted))
    chained = renyinp.evaluate(model, tasks=TEST_TASKS, particles=PARTICLES, autoregressive=True).autoregressive_ll
    found = f"joint LL {plain:.4f}, shifted {moved:.4f}, autoregressive {chained:.4f}"
    print(f"  ours: {run.training.steps:,} steps in {seconds:.0f} s: {found}", flush=True)
    began = time.process_time()
    while (spent := time.process_time() - began) < seconds:
        peer.step(spent / seconds)
    found = f"joint LL {peer.joint_ll(tasks):.4f}, shifted {peer.joint_ll(shifted):.4f}"
    print(f"  theirs: {peer.done:,} steps in {seconds:.0f} s: {found}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=90, help="of training for each; 0 only times a step")
    parser.add_argument("--data", default="eq")
    parser.add_argument("--only", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)
    if given.data != "sawtooth":
        exact = renyinp.evaluate("exact-gp", given.data, tasks=TEST_TASKS)
        print(f"the exact GP: joint LL {exact.joint_ll:.4f}, or {exact.target_ll:.4f} with independent targets")
    for name in given.only:
        compare(name, given)


if __name__ == "__main__":
    main()
