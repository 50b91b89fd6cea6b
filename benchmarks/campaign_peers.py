"""What a chemist might use in place of `suggest`. Each chooses among a campaign's `rows`, and gives their places."""

import numpy as np
import pandas as pd
import scipy


def differences(left, right, case):
    """In how many factors each pair of rows differs. A number differs by its gap, in stds, up to 1."""
    total = np.zeros((len(left), len(right)))
    for name in case.x:
        ours, theirs = left[name].to_numpy()[:, None], right[name].to_numpy()
        total += (abs(ours - theirs) / left[name].std()).clip(max=1) if ours.dtype.kind in "if" else ours != theirs
    return total


def past_scores(earlier, case, rows):
    """As [earlier campaigns, rows]. A campaign that lacks a setting answers with those nearest to it."""
    found = []
    for _, own in earlier.groupby(case.task):
        apart = differences(rows, own, case)
        is_nearest = apart == apart.min(1, keepdims=True)
        found.append(is_nearest @ own.score.to_numpy() / is_nearest.sum(1))
    return np.array(found)


def past_means(earlier, case, rows):
    return past_scores(earlier, case, rows).mean(0)


def transfer_gp_runs(earlier, case, rows, runs):
    """Its mean is the earlier campaigns', and its covariance 0.7 of theirs plus 0.3 of a plain one."""
    past = past_scores(earlier, case, rows)
    scores = rows.score.to_numpy()
    between, within = past.mean(1).var(), past.var(1).mean()
    plain = between + within * np.exp(-0.7 * differences(rows, rows, case))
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


def baybe_runs(earlier, case, rows, runs):
    """With its defaults, and the earlier campaigns as other values of a task parameter. It is for levels alone."""
    from baybe import Campaign
    from baybe.parameters import CategoricalParameter, TaskParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from baybe.utils.random import set_random_seed

    set_random_seed(0)
    both = pd.concat([earlier, rows])
    parameters = [CategoricalParameter(name, sorted(both[name].unique())) for name in case.x]
    task = TaskParameter(case.task, sorted(both[case.task].unique()), active_values=[rows[case.task][0]])
    campaign = Campaign(SearchSpace.from_product([*parameters, task]), NumericalTarget("score").to_objective())
    campaign.toggle_discrete_candidates(rows[case.x], exclude=True, complement=True)
    columns = [case.task, *case.x, "score"]
    campaign.add_measurements(earlier[columns])
    places = []
    for _ in range(runs):
        places += campaign.recommend(1)[case.x].merge(rows[case.x].reset_index())["index"].tolist()
        campaign.add_measurements(rows.loc[places[-1:], columns])
    return places
