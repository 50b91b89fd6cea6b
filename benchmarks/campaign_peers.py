"""The baselines of `campaigns.py`. Each chooses among a campaign's `rows`, and returns their indices."""

import numpy as np
import pandas as pd
import scipy


def differences(left, right, dataset):
    """In how many factors each pair of rows differs. A number differs by its gap, in stds, up to 1."""
    total = np.zeros((len(left), len(right)))
    for name in dataset.x:
        ours, theirs = left[name].to_numpy()[:, None], right[name].to_numpy()
        total += (abs(ours - theirs) / left[name].std()).clip(max=1) if ours.dtype.kind in "if" else ours != theirs
    return total


def past_scores(earlier, dataset, rows):
    """The earlier campaigns' scores as [campaigns, rows]. One that lacks a setting gives those nearest to it."""
    found = []
    for _, own in earlier.groupby(dataset.task):
        apart = differences(rows, own, dataset)
        is_nearest = apart == apart.min(1, keepdims=True)
        found.append(is_nearest @ own.score.to_numpy() / is_nearest.sum(1))
    return np.array(found)


def past_means(earlier, dataset, rows):
    return past_scores(earlier, dataset, rows).mean(0)


def transfer_gp_runs(earlier, dataset, rows, runs):
    """The runs that a GP chooses, whose mean is the earlier campaigns', and its covariance 0.7 of theirs."""
    past = past_scores(earlier, dataset, rows)
    scores = rows.score.to_numpy()
    between, within = past.mean(1).var(), past.var(1).mean()
    plain = between + within * np.exp(-0.7 * differences(rows, rows, dataset))
    covariance = 0.7 * np.cov(past.T) + 0.3 * plain + 0.1 * within * np.eye(len(rows))
    places = [int(past.mean(0).argmax())]
    while len(places) < runs:
        weights = np.linalg.solve(covariance[np.ix_(places, places)], covariance[places])
        mean = past.mean(0) + (scores[places] - past.mean(0)[places]) @ weights
        std = np.sqrt((covariance.diagonal() - (weights * covariance[places]).sum(0)).clip(1e-12))
        lead = (mean - scores[places].max()) / std
        improvement = std * (lead * scipy.stats.norm.cdf(lead) + scipy.stats.norm.pdf(lead))
        improvement[places] = -np.inf
        places.append(int(improvement.argmax()))
    return places


def baybe_runs(earlier, dataset, rows, runs):
    """The runs that BayBE chooses by default, with earlier campaigns as other tasks. All factors must be levels."""
    from baybe import Campaign
    from baybe.parameters import CategoricalParameter, TaskParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from baybe.utils.random import set_random_seed

    set_random_seed(0)
    both = pd.concat([earlier, rows])
    parameters = [CategoricalParameter(name, sorted(both[name].unique())) for name in dataset.x]
    task = TaskParameter(dataset.task, sorted(both[dataset.task].unique()), active_values=[rows[dataset.task][0]])
    campaign = Campaign(SearchSpace.from_product([*parameters, task]), NumericalTarget("score").to_objective())
    campaign.toggle_discrete_candidates(rows[dataset.x], exclude=True, complement=True)
    columns = [dataset.task, *dataset.x, "score"]
    campaign.add_measurements(earlier[columns])
    places = []
    for _ in range(runs):
        places += campaign.recommend(1)[dataset.x].merge(rows[dataset.x].reset_index())["index"].tolist()
        campaign.add_measurements(rows.loc[places[-1:], columns])
    return places
