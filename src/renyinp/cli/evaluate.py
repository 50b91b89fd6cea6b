import json
import math
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import say


def command(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A model file, a folder that holds one, pretrained, exact-gp or bayes-gp.")
    ],
    data: options.OtherData = None,
    tasks: options.TestTasks = None,
    as_json: options.AsJson = False,
    autoregressive: Annotated[
        bool, Option("--autoregressive", help="Add the joint log-likelihood, one target at a time.")
    ] = False,
    x_range: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="For GP tasks, the range of x. Default: -2 2.")
    ] = None,
    particles: options.TestParticles = 50,
    seed: options.Seed = 0,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Score a trained model on test tasks.

    Prints marginal and joint log-likelihoods, CRPS, RMSE and 90% coverage, with standard errors.
    """
    scores = (
        renyinp.evaluate(
            model,
            data,
            tasks=tasks,
            particles=particles,
            autoregressive=autoregressive,
            x_range=x_range,
            seed=seed,
            device=device,
            data_dir=data_dir,
        )
    ).as_dict()
    if as_json:
        print(json.dumps({name: value if math.isfinite(value) else None for name, value in scores.items()}, indent=2))
        return
    for name, value in scores.items():
        if f"{name}_se" in scores:
            print(f"{name:<19}{value:>10.4g} ± {scores[f'{name}_se']:.2g}")
    print(f"{'tasks':<19}{scores['tasks']:>10}")
    say("± is a standard error. A higher log-likelihood (ll) is better, and coverage is that of 90% intervals.")
    if "target_gap" in scores:
        say("A gap is how far a log-likelihood lies below that of the exact GP, on the same tasks.")
