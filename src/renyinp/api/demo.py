"""`demo`: forecasting El Niño's sea-surface temperatures from the first months of a year."""

import json
from os import PathLike
from pathlib import Path

import pandas as pd
import torch

from renyinp.api.fit import fit
from renyinp.api.predict import predict
from renyinp.applied.models import TrainedModel
from renyinp.method.distributions import Gaussian, Predictive
from renyinp.training.atomic import write_text
from renyinp.training.data.files import SHIPPED
from renyinp.training.plots.canvas import BLUE, GREY, ORANGE, RED, canvas, shared_legend
from renyinp.training.scores import crps
from renyinp.training.scores.metrics import INTERVAL
from renyinp.training.trained_network import MODEL_FILE
from renyinp.training.trainer import OnProgress

LAST_TRAINING_YEAR = 1995
KNOWN_MONTHS = 4


def elnino() -> pd.DataFrame:
    """NOAA's monthly Pacific sea-surface temperatures of 1950 to 2010: `year`, `month` and `sst` in °C.

    >>> elnino().shape
    (732, 3)
    """
    return pd.read_csv(SHIPPED / "elnino.csv")


def demo(
    out: str | PathLike[str] = "demo",
    *,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
) -> dict[str, float]:
    """Run an example: fit to El Niño temperatures of 1950 to 1995, and predict each later year from its first months.

    Returns the CRPS and the coverage of the 90% interval in May to December, beside those of the usual year.
    `out` gets the picture `elnino.png`, `scores.json`, the model, and the tables that went in and came out.
    """
    folder = Path(out)
    table = elnino()
    history = table[table.year <= LAST_TRAINING_YEAR]
    later = table[table.year > LAST_TRAINING_YEAR]
    model = fit(
        history,
        task="year",
        x="month",
        y="sst",
        out=folder / MODEL_FILE,
        steps=steps,
        seed=seed,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    assert isinstance(model, TrainedModel)
    blanks = later.assign(sst=later.sst.where(later.month <= KNOWN_MONTHS))
    filled = predict(model, blanks, quantiles=INTERVAL, seed=seed)
    for name, frame in {"history": history, "new": blanks, "predictions": filled}.items():
        write_text(folder / f"{name}.csv", frame.to_csv(index=False, lineterminator="\n"))

    climate = history.groupby("month").sst.agg(["mean", "std"])
    scores = _scores(model, later, climate, seed)
    write_text(folder / "scores.json", json.dumps(scores, indent=2) + "\n")
    _draw(folder / "elnino.png", filled.assign(truth=later.sst), climate)
    return scores


def _scores(model: TrainedModel, later: pd.DataFrame, climate: pd.DataFrame, seed: int) -> dict[str, float]:
    """CRPS and coverage over the hidden months, beside those of a Gaussian for each month."""
    usual = Predictive(Gaussian(*torch.tensor(climate.iloc[KNOWN_MONTHS:].to_numpy()).T[:, None, :, None]))
    rows = []
    for _, year in later.groupby("year"):
        known = year.iloc[:KNOWN_MONTHS]
        hidden = year.iloc[KNOWN_MONTHS:]
        truth = torch.tensor(hidden[["sst"]].to_numpy())
        row = {}
        forecast = model.predict(known.month, known.sst, hidden.month, seed=seed)
        for prefix, predictive in (("", forecast), ("climatology_", usual)):
            low, high = predictive.quantile(INTERVAL)
            row[f"{prefix}crps"] = crps(predictive, truth).mean().item()
            row[f"{prefix}coverage"] = ((low <= truth) & (truth <= high)).double().mean().item()
        rows.append(row)
    return {str(name): float(value) for name, value in pd.DataFrame(rows).mean().items()}


def _draw(path: Path, filled: pd.DataFrame, climate: pd.DataFrame) -> None:
    with canvas(path, 11, 6.2) as figure:
        grid = figure.subplots(3, 5, sharex=True, sharey=True)
        for axes, (year, rows) in zip(grid.flat, filled.groupby("year"), strict=True):
            known = rows.iloc[:KNOWN_MONTHS]
            ahead = rows.iloc[KNOWN_MONTHS:]
            band = ahead["sst_q0.05"], ahead["sst_q0.95"]
            axes.fill_between(ahead.month, *band, color=BLUE, alpha=0.18, linewidth=0, label="90% interval")
            axes.plot(ahead.month, ahead.sst_mean, color=BLUE, label="predicted mean")
            axes.plot(climate.index, climate["mean"], color=ORANGE, linestyle=":", label="usual year")
            axes.scatter(known.month, known.truth, color=RED, s=16, zorder=3, label="given")
            axes.scatter(ahead.month, ahead.truth, color=GREY, s=10, zorder=3, label="what happened")
            axes.set_title(str(year))
            axes.set_xticks([1, 4, 7, 10], ["Jan", "Apr", "Jul", "Oct"])
        figure.suptitle("El Niño: the rest of each year from its first four months, by a model fitted on 1950 to 1995")
        figure.supylabel("sea-surface temperature (°C)")
        shared_legend(figure)
