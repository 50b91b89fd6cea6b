"""The options that several commands share."""

import runpy
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from renyinp.errors import InputError

MODELS = (
    "rtnp (the default of train), lgp-table (that of fit), gpnp, np, anp, tnpd, banp, vnp, cnp, "
    "convcnp, convgnp or convnp"
)
OBJECTIVES = "renyi, elbo, ml, renyi-ml, renyi-marginal or pointwise"
DATA = (
    "rbf, matern, periodic, eq, matern52, weakly-periodic, sawtooth, lotka-volterra, synthetic, "
    "mnist, emnist, svhn or celeba"
)


def _run_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or []:
        if not path.is_file():
            raise InputError(f"there is no plugin file {path}")
        runpy.run_path(str(path), run_name=path.stem)
    return paths


ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model file, a folder that holds one, or pretrained.")]
TablePath = Annotated[
    Path,
    Argument(metavar="TABLE", help="A CSV, TSV, Excel or Parquet file with a row for each observation, or NetCDF."),
]
ModelName = Annotated[str | None, Option("--model", metavar="NAME", help=f"{MODELS}.")]
ObjectiveName = Annotated[
    str | None, Option("--objective", metavar="NAME", help=f"{OBJECTIVES}. Default: the model's own.")
]
ObjectiveNames = Annotated[
    list[str] | None,
    Option("--objective", metavar="NAME", help=f"{OBJECTIVES}. Default: the model's own. Several make a sweep."),
]
Alphas = Annotated[
    list[str] | None,
    Option("--alpha", metavar="A ...", help="From 0 to 2, or anneal (from 1 down to 0). Several make one stack."),
]
TrainingParticles = Annotated[int | None, Option("--particles", metavar="K", help="Latent draws a task in training.")]
TestParticles = Annotated[int, Option("--particles", metavar="K", help="Latent draws a task.")]
Recipe = Annotated[
    str | None,
    Option(metavar="NAME", help="paper (the default), or fast: SOAP, sharp first layers and far fewer steps."),
]
Steps = Annotated[int | None, Option("--steps", metavar="N", help="Training steps.")]
Seeds = Annotated[int, Option("--seeds", metavar="N", help="How many seeds, counting up from --seed.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same output.")]
FirstSeed = Annotated[int | None, Option("--seed", metavar="N", help="The first seed.  [default: 0]")]
Precision = Annotated[
    str | None,
    Option(metavar="NAME", help="Of a GPU's products in training: float32 (the default), tf32, or bfloat16 (fastest)."),
]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The output folder.")]
OtherData = Annotated[
    str | None,
    Option(
        "--data",
        metavar="NAME",
        help="Other data than the model's own, such as hare-lynx; after fit, a table.",
    ),
]
DataDir = Annotated[
    Path | None,
    Option(
        "--data-dir",
        metavar="DIR",
        help="Holds the folders mnist, emnist, svhn, celeba. Without it, downloads.",
    ),
]
Config = Annotated[Path | None, Option("--config", metavar="FILE", help="A TOML file of settings; flags overrule it.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a model that was fitted with other data or settings.")]
KeepOutliers = Annotated[
    bool, Option("--keep-outliers", help="Take codes such as -999, and values that look like typos, as real.")
]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="The table's encoding, such as cp1252.")]
Decimal = Annotated[
    str | None,
    Option("--decimal", metavar="MARK", help="The table's decimal mark, where its numbers don't tell."),
]
Dates = Annotated[
    str | None,
    Option(
        "--dates",
        metavar="ORDER",
        help="dmy, mdy or ymd, where dates such as 03/04/24 don't tell; none keeps 202012 a number.",
    ),
]
OwnTask = Annotated[
    list[str] | None, Option("--task", metavar="COL", help="For pretrained: tells several series apart.")
]
OwnInput = Annotated[
    list[str] | None,
    Option("--x", metavar="COL", help="For pretrained: the time and any further inputs, or an experiment's."),
]
OwnOutputs = Annotated[list[str] | None, Option("--y", metavar="COL", help="For pretrained: an output column.")]
Kinds = Annotated[
    list[str] | None,
    Option(
        "--kind",
        metavar="[COL=]KIND",
        help="real, count, binary, ordinal or category; ordinal:LOW,MID,HIGH gives an order.",
    ),
]
Space = Annotated[
    list[str] | None, Option("--space", metavar="COL", help="A coordinate of a field, such as lon. Give it twice.")
]
Time = Annotated[
    str | None, Option("--time", metavar="COL", help="Tells fields apart, and lets yesterday inform today.")
]
SoldOut = Annotated[str | None, Option(metavar="COL", help="It says yes where stock ran out and cut the sales short.")]
HolidaysOf = Annotated[
    str | None, Option("--holidays", metavar="COUNTRY", help="Learn the effects of its holidays, as in US or DE-BY.")
]
RowGroups = Annotated[
    list[str] | None, Option("--by", metavar="COL", help="Also score the rows apart by this column, such as a flag.")
]
Covariates = Annotated[
    Path | None,
    Option("--covariates", metavar="FILE", help="A NetCDF grid of a field's further inputs, such as height."),
]
Resolution = Annotated[
    float | None,
    Option("--resolution", metavar="R", help="The size of a map's cells, in the units of its coordinates."),
]
Workers = Annotated[
    int | None, Option("--workers", metavar="N", help="Share the stacks among N local processes, at most one a GPU.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Share the stacks among the workers of a Dask cluster.")
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_run_plugins,
        help="A Python file with your own model, objective or data.",
    ),
]
Series = Annotated[list[str] | None, Option("--series", metavar="NAME", help="A series to draw. May be repeated.")]
ForecastWorkers = Annotated[
    int | None, Option("--workers", metavar="N", help="Share the work among N local processes.")
]
ForecastScheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Share the work among the workers of a Dask cluster."),
]
OutTable = Annotated[
    Path | None,
    Option("--out", metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file; .nc for a map. Default: stdout."),
]
Panels = Annotated[Path | None, Option("--plot", metavar="FILE", help="A picture with a panel for each series.")]
Step = Annotated[
    str | None,
    Option(
        "--step", metavar="STEP", help="Such as month, business-day, '15 minutes' or 0.5. Default: the series' own."
    ),
]
OutputBounds = Annotated[
    list[str] | None, Option(metavar="[COL=]LOW:HIGH", help="An output's range, such as 0:1 or conc=0:")
]
