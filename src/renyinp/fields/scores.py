"""A model of fields beside kriging, on the same hidden values."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from renyinp.data.units import Bounds, Scale
from renyinp.distributions import Gaussian, Predictive
from renyinp.evaluation.baselines import MODEL
from renyinp.evaluation.comparison import WIDTHS, summary
from renyinp.fields.kriging import universal_kriging
from renyinp.fields.survey import Values
from renyinp.fields.trials import MOST_GIVEN, Trial
from renyinp.metrics.scores import NOMINAL, covered, errors_of

KRIGING, CONSTANT = "kriging", "plain mean"
NEW, KNOWN, NEW_RUNS = "new places", "stations", "new rows"
_ENOUGH_NEW = 0.1


def predictive_of(particles: Gaussian, bounds: Bounds) -> Predictive:
    """As [places, 1]. A value past a bound is at the bound."""
    units = Scale.identity(1).replace(bounds=() if bounds == (None, None) else (bounds,))
    return units.predictive(particles.map(lambda part: part[..., None]))


class Scorer(NamedTuple):
    output: str
    bounds: Bounds
    directions: Tensor
    """Those of kriging's drift."""

    def scores(self, known: Values, trial: Trial, particles: Gaussian, is_new: Tensor, is_alone: bool) -> pd.DataFrame:
        """A row for each method and hidden value. A field is one `series`, but if it `is_alone`, each value is."""
        asked, truth, field = known.places.select(trial.hidden), known.values[trial.hidden], known.fields[trial.hidden]
        own = trial.given[known.fields[trial.given] == field[0]]
        if len(own) > MOST_GIVEN:
            distance = np.square(known.places.select(own).nearness - asked.nearness.mean(0)).sum(1)
            own = own[np.argsort(distance)[:MOST_GIVEN]]
        values = known.values[own]
        spread = values.std().clamp(min=1e-10) * (1 + 1 / len(own)) ** 0.5
        baselines = {
            KRIGING: universal_kriging(known.places.select(own), values, asked, self.directions),
            CONSTANT: Gaussian(values.mean().expand_as(truth), spread.expand_as(truth)),
        }
        methods = {MODEL: particles} | {name: each.map(torch.atleast_2d) for name, each in baselines.items()}
        labels = {
            "series": trial.hidden if is_alone else field,
            "places": np.where(is_new, NEW if asked.position.shape[1] else NEW_RUNS, KNOWN),
            "unit": "value" if is_alone else "field",
        }
        return pd.concat(
            pd.DataFrame(by_value(predictive_of(each, self.bounds), truth) | labels).assign(
                method=name, output=self.output
            )
            for name, each in methods.items()
        )


def by_value(predictive: Predictive, truth: Tensor) -> dict[str, np.ndarray]:
    truth = truth[:, None]
    found = errors_of(predictive, truth) | {"ll": predictive.log_prob(truth)}
    found |= dict(zip((f"within_{width}" for width in WIDTHS), covered(predictive, truth, WIDTHS), strict=True))
    return {name: each[:, 0].numpy() for name, each in (found | {"coverage": found[f"within_{NOMINAL}"]}).items()}


def summary_by_places(tried: pd.DataFrame, outputs: tuple[str, ...]) -> pd.DataFrame:
    """New places come first, since the verdict is about them. A stray few count with the stations."""
    if (tried.places != KNOWN).mean() < _ENOUGH_NEW:
        tried = tried.assign(places=KNOWN)
    parts = [
        summary(rows, outputs).assign(places=places, unit=rows.unit.iloc[0]) for places, rows in tried.groupby("places")
    ]
    return pd.concat(parts, ignore_index=True)
