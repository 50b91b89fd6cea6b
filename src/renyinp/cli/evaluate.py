import json
import math
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import renyinp
from renyinp.cli import options
from renyinp.cli.console import say


def command(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A model file, a folder that holds one, pretrained or exact-gp.")
    ],
    data: options.OtherData = None,
    tasks: options.TestTasks = None,
    as_json: options.AsJson = False,
    autoregressive: Annotated[
        bool, Option("--autoregressive", help="Add the joint log-likelihood, one target at a time.")
    ] = False,
    particles: options.TestParticles = 50,
    seed: options.Seed = 0,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Score a trained model on test tasks.

    Prints marginal and joint log-likelihoods, CRPS, RMSE and 90% coverage, with standard errors.
    """
    scores = asdict(
        renyinp.evaluate(
            model,
            data,
            tasks=tasks,
            particles=particles,
            autoregressive=autoregressive,
            seed=seed,
            device=device,
            data_dir=data_dir,
        )
    )
    if as_json:
        print(json.dumps({name: value if math.isfinite(value) else None for name, value in scores.items()}, indent=2))
        return
    for name, value in scores.items():
        if f"{name}_se" in scores:
            print(f"{name:<18}{value:>10.4g} ± {scores[f'{name}_se']:.2g}")
    print(f"{'tasks':<18}{scores['tasks']:>10}")
    say("± is a standard error. A higher log-likelihood (ll) is better, and coverage is that of 90% intervals.")
