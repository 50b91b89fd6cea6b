"""The bias and variance of doubly reparameterised gradients against plain ones, by K, at a trained model.

python benchmarks/gradient_noise.py MODEL
"""

import argparse

import torch

import renyinp
from renyinp.method.streams import generator


def gradients(model, tasks, estimator, particles, draws):
    """The encoder's gradient for each draw of the noise. Both estimators give the decoder the same one."""
    network, objective = model.network, model.run.objective.replace(gradient=estimator)
    weights, alpha = list(network.encoder.parameters()), torch.tensor(objective.alpha)
    for draw in range(draws):
        noise = network.noise.draw(particles, tasks.size, 1, generator(0, "noise", draw))
        parts = torch.autograd.grad(objective.loss(network, tasks, noise, alpha), weights)
        yield torch.cat([part.flatten() for part in parts])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an NP, ANP or BA-NP trained with renyi or elbo")
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--tasks", type=int, default=8)
    options = parser.parse_args()
    model = renyinp.load(options.model, device="cpu")
    tasks = model.run.data.source("validation").sample(options.tasks, generator(0, "validation")).trimmed()

    print("| K | Variance, plain | Variance, dreg | Ratio | Gap between the means |\n| --- | --- | --- | --- | --- |")
    for particles in (1, 4, 8, 16, 32, 64):
        plain, dreg = (
            torch.stack(list(gradients(model, tasks, estimator, particles, options.draws)))
            for estimator in ("plain", "dreg")
        )
        before, after, difference = plain.var(0).sum(), dreg.var(0).sum(), dreg - plain
        # With no bias, the squared mean of the differences is on average their variance over the draws: a gap of 1.
        gap = difference.mean(0).square().sum() / (difference.var(0).sum() / options.draws)
        print(f"| {particles} | {before:.3g} | {after:.3g} | {after / before:.2f} | {gap:.2f} |", flush=True)


if __name__ == "__main__":
    main()
