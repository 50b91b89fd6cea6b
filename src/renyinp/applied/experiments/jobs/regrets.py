"""Finished campaigns, played again from nothing, to see how soon each way of choosing would have found their best."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from renyinp.applied.experiments.factors.domain import Domain
from renyinp.applied.experiments.jobs.aims import Aim
from renyinp.applied.experiments.jobs.next_runs import Options, promising_runs
from renyinp.applied.experiments.jobs.surrogate import CampaignSurrogate
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.replicates import are_among
from renyinp.applied.jobs.baselines import MODEL
from renyinp.applied.jobs.panel import Panel

PAST_BEST = "past best"
RANDOM = "random"
RUNS = 5
_MOST_RUNS = 1000
_MOST_EARLIER = 30

Regrets = dict[str, np.ndarray]
"""By method: after each run, the campaign's best result less the best that has been found."""


def replayed(panel: Panel, domain: Domain, aim: Aim, campaign: Observations, earlier: list[Observations]) -> Regrets:
    """The regrets of the model and the baselines on one campaign. All campaigns are as `by_setting` gives them."""
    scores = aim.scores(campaign.y)[:, 0]
    count = min(RUNS, len(scores))
    places: list[int] = []
    for _ in range(count):
        known = campaign.select(np.array(places, int))
        options = Options(domain, campaign.x, known.x, known.x[:0])
        places.append(
            int(are_among(campaign.x, promising_runs(CampaignSurrogate(panel, known, 0), options, aim, 1).x).argmax())
        )
    past = np.mean([_at_the_nearest(domain, aim, campaign.x, each) for each in earlier[:_MOST_EARLIER]], 0)
    regrets = {MODEL: regrets_of(scores, places), PAST_BEST: regrets_of(scores, np.argsort(-past)[:count])}
    return regrets | {RANDOM: _at_random(scores, count)}


def by_setting(observations: Observations, series: int, aim: Aim, domain: Domain) -> Observations:
    """One campaign's complete runs, with the mean of any replicates."""
    is_usable = (observations.series == series) & aim.is_met_by(observations.y)
    rows = np.flatnonzero(is_usable & np.isfinite(observations.x).all(1))
    groups = pd.DataFrame(observations.y[rows]).groupby([observations.x[rows, scale.column] for scale in domain.scales])
    firsts = np.unique(groups.ngroup(), return_index=True)[1]
    kept = np.sort(np.random.default_rng(0).permutation(len(firsts))[:_MOST_RUNS])
    runs = observations.select(rows[firsts[kept]]).regrouped(np.zeros(len(kept), int), [observations.names[series]])
    return replace(runs, y=groups.mean().to_numpy()[kept])


def regrets_of(scores: np.ndarray, places: np.ndarray | list[int]) -> np.ndarray:
    return scores.max() - np.maximum.accumulate(scores[places])


def regret_summary(campaigns: list[Regrets]) -> pd.DataFrame:
    """A row for each method: the mean regret over the runs, the last, and its standard error beside the model's."""

    def of_each(method: str, reduced: Callable[[np.ndarray], float]) -> pd.Series:
        return pd.Series([reduced(each[method]) for each in campaigns])

    rows = [
        {
            "method": method,
            "regret": of_each(method, np.mean).mean(),
            "last_regret": of_each(method, np.min).mean(),
            "difference_se": (of_each(method, np.mean) - of_each(MODEL, np.mean)).sem(),
            "campaigns": len(campaigns),
        }
        for method in campaigns[0]
    ]
    return pd.DataFrame(rows)


def _at_the_nearest(domain: Domain, aim: Aim, x: np.ndarray, earlier: Observations) -> np.ndarray:
    """What an earlier campaign got at each of these settings or, where it never tried one, at those most like it."""
    distances = domain.gaps(x, earlier.x).sum(-1)
    is_nearest = distances == distances.min(1, keepdims=True)
    return is_nearest @ aim.scores(earlier.y)[:, 0] / is_nearest.sum(1)


def _at_random(scores: np.ndarray, count: int) -> np.ndarray:
    """The expected regrets of random runs: k runs are all among the lowest i with a chance of C(i, k) / C(n, k)."""
    runs = np.arange(1, count + 1)[:, None]
    within = scipy.special.comb(np.arange(len(scores) + 1), runs)
    return scores.max() - np.diff(within / within[:, -1:]) @ np.sort(scores)
