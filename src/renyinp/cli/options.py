"""The options that the paper's commands share, and the few that all commands do."""

import runpy
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from renyinp.cli.settings import overruled, read_settings
from renyinp.errors import InputError

MODELS = (
    "rtnp (the default of train), lgp-table (the default of fit), gpnp, np, anp, tnpd, banp, vnp, cnp, "
    "tnpa, tnpnd, convcnp, convgnp or convnp. See docs/models.md"
)
OBJECTIVES = "renyi, elbo, ml, renyi-ml, renyi-marginal or pointwise. Default: the model's own"
DATA = (
    "rbf, matern, periodic, eq, matern52, weakly-periodic, sawtooth, lotka-volterra, synthetic, "
    "mnist, emnist, svhn, celeba, or your own .npz file or folder of images"
)
_PARTICLES = "Draws of the latent variable for each training task."


def _run_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or []:
        if not path.is_file():
            raise InputError(f"there is no plugin file {path}")
        runpy.run_path(str(path), run_name=path.stem)
    return paths


ModelPath = Annotated[
    str,
    Argument(metavar="MODEL", help="A model file, a folder that holds one, or pretrained for the model that ships."),
]
ModelName = Annotated[str | None, Option(metavar="NAME", help=f"{MODELS}.")]
Objectives = Annotated[list[str] | None, Option(metavar="NAME", help=f"{OBJECTIVES}. May be repeated.")]
Alphas = Annotated[
    list[str] | None,
    Option(metavar="A ...", help="The Rényi α, from 0 to 2, or anneal (from 1 down to 0). Several train together."),
]
TestTasks = Annotated[int | None, Option(metavar="N", help="How many test tasks. Default: 3,000 at most.")]
TestParticles = Annotated[int, Option(metavar="K", help="Draws of the latent variable for each task.")]
Steps = Annotated[int | None, Option(metavar="N", help="Training steps. Default: the recipe's or the data's own.")]
Seeds = Annotated[int, Option(metavar="N", help="How many seeds, counting up from --seed.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same output.")]
Precision = Annotated[
    str | None,
    Option(metavar="NAME", help="For training on a GPU: float32 (the default), tf32, or bfloat16 (the fastest)."),
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The output folder.")]
OtherData = Annotated[
    str | None,
    Option(metavar="NAME", help="Other data than the model's: a name, an .npz or a folder; after fit, a table."),
]
DataDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder above mnist/, emnist/, svhn/ or celeba/. Default: download all but celeba."),
]
AsJson = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a model that was fitted with other data or settings.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Share the work among N local processes, at most one for each GPU.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Share the work among the workers of a Dask cluster.")]
Plugins = Annotated[
    list[Path] | None,
    Option(metavar="FILE", callback=_run_plugins, help="A Python file with your own model, objective or data."),
]


@dataclass(frozen=True)
class Hardware:
    """The options that say where the work is done."""

    device: Device = "auto"
    workers: Workers = None
    scheduler: Scheduler = None


@dataclass(frozen=True)
class _Training:
    """The options of every command that trains a network from settings."""

    steps: Steps = None
    seed: Annotated[int | None, Option(metavar="N", help="The first seed.  [default: 0]")] = None
    config: Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings; flags overrule it.")] = None

    def over(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings, overruled by those of these options that were given."""
        return overruled(settings, {"training.steps": self.steps, "seed": self.seed})


@dataclass(frozen=True)
class Training(_Training):
    """The training options of a command that trains with one number of particles."""

    particles: Annotated[int | None, Option(metavar="K", help=_PARTICLES)] = None

    def over(self, settings: dict[str, Any]) -> dict[str, Any]:
        return overruled(super().over(settings), {"objective.particles": self.particles})


@dataclass(frozen=True)
class RecipeTraining(_Training):
    """The training options of `train` and `tune`, which start from a recipe."""

    particles: Annotated[list[int] | None, Option(metavar="K ...", help=f"{_PARTICLES} Each is tried.")] = None
    recipe: Annotated[
        str | None,
        Option(metavar="NAME", help="paper (the default), or fast, which has the SOAP optimiser and fewer steps."),
    ] = None
    precision: Precision = None
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Log each run's history in its folder, for tensorboard --logdir DIR.")
    ] = False

    def settings(self) -> dict[str, Any]:
        """The arguments of a `Run`, from the file of settings and the flags."""
        flags = {"recipe": self.recipe, "training.precision": self.precision}
        return overruled(self.over(read_settings(self.config)), flags)
