"""Whether a model's sample paths are as smooth as its data, and as spread as its predictions.

python benchmarks/sample_paths.py MODEL --out paths.png
"""

import argparse
from pathlib import Path

import torch

import renyinp
from renyinp.method.streams import generator
from renyinp.training.plots.canvas import BLUE, GREY, RED, canvas

TASKS, PATHS, CONTEXT = 24, 64, 6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model trained on one of the GP data sets")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    model = renyinp.load(options.model)
    data = model.run.data.replace(sizes={"min_context": CONTEXT, "max_context": CONTEXT})
    context, whole = data.source("test").whole(TASKS, generator(0, "test"))
    steps, spreads, drawn = [], [], []
    for known_x, known_y, x, truth in zip(context.x, context.y, whole.x[:, ::4], whole.y[:, ::4], strict=True):
        predictive, paths = model.predict(known_x, known_y, x), model.sample(known_x, known_y, x, PATHS)
        kinds = truth[None], paths, predictive.sample(PATHS, generator(0, "noise"))
        steps.append([kind.diff(dim=1).abs().mean().item() for kind in kinds])
        spreads.append((paths.var(0).mean() / predictive.std.square().mean()).sqrt().item())
        drawn.append((known_x, known_y, x, predictive, *kinds))
    real, coherent, independent = torch.tensor(steps).mean(0)
    print(f"mean step between neighbours: data {real:.3f}, paths {coherent:.3f}, independent draws {independent:.3f}")
    print(f"std of the paths over the predicted std: {sum(spreads) / TASKS:.2f}")

    with canvas(options.out, 10, 2.8) as figure:
        for axes, (known_x, known_y, x, predictive, truth, paths, _) in zip(figure.subplots(1, 3), drawn, strict=False):
            axes.fill_between(x[:, 0], *predictive.quantile([0.05, 0.95])[..., 0], color=BLUE, alpha=0.15, linewidth=0)
            axes.plot(x, paths[:4, :, 0].T, color=BLUE, linewidth=0.8)
            axes.plot(x, truth[0], color=GREY, linestyle="--")
            axes.scatter(known_x, known_y, color=RED, s=14, zorder=3)
        figure.suptitle("Four sample paths and the 90% interval (blue), the context (red), and the truth (dashed)")


if __name__ == "__main__":
    main()
