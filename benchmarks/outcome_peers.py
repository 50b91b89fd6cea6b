"""The baselines of `outcomes.py`. Each gives a row for each split, with its mean `crps` and `ll`."""

import gpboost
import numpy as np
import pandas as pd
from scipy import stats

_NODES, _LARGEST_SUMMED = 40, 200


def gpboost_scores(training, observations, splits, output, with_gp):
    """The scores of GPBoost, fitted to the training series. Each split is a new series, given its context alone."""
    is_count = observations.schema.outputs[output].kind == "count"
    likelihood = "negative_binomial" if is_count else "bernoulli_probit"

    def usable(table, rows):
        return rows[~np.isnan(table.y[rows, output]) & (exposure(table, rows) > 0)]

    def exposure(table, rows):
        return table.x[rows, -1] if table.schema.has_exposure else np.ones(len(rows))

    known = usable(training, training.known)
    centre, spread = _design(training, known).mean(0), _design(training, known).std(0)

    def design(table, rows):
        return np.column_stack([np.ones(len(rows)), (_design(table, rows) - centre) / spread])

    def times(table, rows):
        return design(table, rows)[:, 1 + table.schema.along] if with_gp else None

    def process(table, rows, series):
        options = {"cov_function": "matern", "cov_fct_shape": 1.5, "likelihood": likelihood, "num_parallel_threads": 1}
        return gpboost.GPModel(group_data=series, gp_coords=times(table, rows), cluster_ids=series, **options)

    fitted = process(training, known, training.series[known])
    fitted.fit(training.y[known, output], design(training, known), offset=np.log(exposure(training, known)))
    settings, slopes = (np.ravel(each(format_pandas=False)) for each in (fitted.get_cov_pars, fitted.get_coef))
    shape = np.ravel(fitted.get_aux_pars(format_pandas=False)) if is_count else None

    def fixed(rows):
        return design(observations, rows) @ slopes + np.log(exposure(observations, rows))

    (context, of_context), (asked, of_asked) = (
        _numbered([usable(observations, getattr(split, side)) for split in splits]) for side in ("context", "query")
    )
    given = process(observations, context, of_context)
    if is_count:
        given.set_optim_params({"init_aux_pars": shape})
    latent = given.predict(
        y=observations.y[context, output],
        cov_pars=settings,
        offset=fixed(context),
        offset_pred=fixed(asked),
        group_data_pred=of_asked,
        cluster_ids_pred=of_asked,
        gp_coords_pred=times(observations, asked),
        predict_var=True,
        predict_response=False,
    )
    y = observations.y[asked, output]
    if is_count:
        crps, ll = np.array(
            [_count_scores(*each, shape[0]) for each in zip(y, latent["mu"], latent["var"], strict=True)]
        ).T
    else:
        chance = stats.norm.cdf(latent["mu"] / np.sqrt(1 + latent["var"]))
        crps, ll = (chance - y) ** 2, np.log(np.where(y == 1, chance, 1 - chance))
    # A count with no exposure is surely 0, so it has no loss under any method.
    counts = np.array([(~np.isnan(observations.y[split.query, output])).sum() for split in splits])
    sums = pd.DataFrame({"crps": crps, "ll": ll}).groupby(of_asked).sum().reindex(range(len(splits)), fill_value=0)
    return _labelled(sums.div(counts, axis=0), observations, splits, output)[counts > 0]


def last_grade_scores(training, observations, splits, output):
    """The last grade before each row, or else the first after: as it is, and as the odds of what followed it."""
    grades = np.array(observations.schema.outputs[output].numbers)
    known = training.known[~np.isnan(training.y[training.known, output])]
    places, follows = grades.searchsorted(training.y[known, output]), np.diff(training.series[known]) == 0
    moves = np.full((len(grades), len(grades)), 0.5)
    np.add.at(moves, (places[:-1][follows], places[1:][follows]), 1)
    parts = []
    for method, table in {
        "last grade": np.eye(len(grades)),
        "last grade's odds": moves / moves.sum(1)[:, None],
    }.items():
        rows = []
        for split in splits:
            context = split.context[observations.axis[split.context].argsort()]
            last = context[(observations.axis[context].searchsorted(observations.axis[split.query]) - 1).clip(0)]
            chances = table[grades.searchsorted(observations.y[last, output])]
            happened = grades == observations.y[split.query, output, None]
            with np.errstate(divide="ignore"):
                rows.append([((chances - happened).cumsum(1) ** 2).sum(1).mean(), np.log(chances[happened]).mean()])
        parts.append(_labelled(pd.DataFrame(rows, columns=["crps", "ll"]), observations, splits, output))
        parts[-1]["method"] = method
    return pd.concat(parts)


def _design(table, rows):
    """A column for each input, or for each of its levels but the first. The exposure is an offset, and no input."""
    inputs = table.schema.inputs[: len(table.schema.x) - table.schema.has_exposure]
    columns = [table.x[rows, at, None] for at in range(len(inputs))]
    pairs = zip(columns, inputs, strict=True)
    return np.hstack([each == np.arange(1, len(kind.levels)) if kind.levels else each for each, kind in pairs])


def _numbered(groups):
    return np.concatenate(groups), np.repeat(np.arange(len(groups)), [len(rows) for rows in groups])


def _count_scores(y, mean, variance, shape):
    """The RPS and LL of a negative binomial whose log mean is normal. Large counts are summed in wider steps."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    rates, weights = np.exp(mean + np.sqrt(variance) * nodes), weights / weights.sum()
    mixture = stats.nbinom(shape, (shape / (shape + rates))[:, None])
    top = max(y + 1, 20 * np.exp(mean + 3 * np.sqrt(variance)), 10)
    edges = np.unique(np.concatenate([np.arange(10), np.geomspace(10, top, _LARGEST_SUMMED).round(), [y]]))
    middles = np.floor((edges[:-1] + edges[1:] - 1) / 2)
    rps = (np.diff(edges) * (weights @ mixture.cdf(middles) - (middles >= y)) ** 2).sum()
    return rps, np.log(weights @ mixture.pmf(y)[:, 0])


def _labelled(scores, observations, splits, output):
    return scores.assign(series=[split.series for split in splits], output=observations.schema.y[output])
