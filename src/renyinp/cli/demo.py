from pathlib import Path

import renyinp
from renyinp.cli import options
from renyinp.cli.console import progress_bar, say


def command(
    out: options.OutFolder = Path("demo"),
    steps: options.Steps = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    device: options.Device = "auto",
) -> None:
    """Fit and forecast an example: El Niño sea temperatures.

    Fits on 1950 to 1995, and predicts the rest of each later year from its first four months.
    """
    with progress_bar() as show:
        scores = renyinp.demo(out, steps=steps, seed=seed, device=device, overwrite=overwrite, on_progress=show)
    for name, value in scores.items():
        print(f"{name:<21}{value:.3f}")
    say(f"CRPS is in °C, and lower is better; coverage is of the 90% interval. See {out / 'elnino.png'}")
