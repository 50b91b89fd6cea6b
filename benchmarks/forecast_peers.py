"""Two peers that see what ours sees. Each takes tables with `series`, `date` and `y`, and gives deciles."""

from functools import cache

import numpy as np
import pandas as pd

DECILES = np.arange(1, 10) / 10
_MOST_EXAMPLES = 40_000
_LONGEST_CONTEXT = 2048


def on_every_step(past, future, inputs, labels):
    """Both tables, with a row for each absent step. `back` counts the steps to the series' origin."""
    both = pd.concat([past.assign(is_past=1.0), future.assign(y=np.nan, is_past=0.0)])
    dates = np.sort(both.date.unique())
    parts = []
    for _, own in both.groupby("series"):
        own = own.set_index("date").sort_index()
        own = own.reindex(pd.Index(dates[(dates >= own.index[0]) & (dates <= own.index[-1])], name="date"))
        carried = ["series", "is_past", *inputs, *labels]
        own[carried] = own[carried].ffill()
        parts.append(own.assign(back=own.is_past.sum() - 1 - np.arange(len(own))).reset_index())
    return pd.concat(parts, ignore_index=True).astype({"series": past.series.dtype})


def at_rows(future, rows, quantiles):
    keys = ["series", "date"]
    found = pd.concat([rows[keys].reset_index(drop=True), pd.DataFrame(quantiles)], axis=1)
    return future[keys].merge(found, "left", keys).drop(columns=keys).to_numpy()


def tree_quantiles(past, future, inputs, labels, season, horizon):
    """One LightGBM a decile for all series, of asinh y less its recent level, from lags, inputs and dates."""
    import lightgbm

    table = on_every_step(past, future, inputs, labels)
    softness = past.y[past.y > 0].quantile(0.02 if past.y.min() >= 0 else 0.5)
    table["u"] = np.arcsinh(table.y / softness)
    by_series = table.groupby("series")
    place = by_series.cumcount().to_numpy()
    filled = by_series.u.ffill()
    windows = sorted({3, max(season, 8), 4 * max(season, 8)})
    means = [filled.groupby(table.series).transform(lambda u, n=n: u.rolling(n, 1).mean()).to_numpy() for n in windows]
    usual = by_series[inputs].transform(lambda x: x.rolling(windows[-1], 1).mean()).to_numpy() if inputs else None
    dates = table.date.dt
    own = [dates.hour + dates.minute / 60, dates.day_of_week, dates.day_of_year]
    own += [pd.factorize(table[name])[0] for name in labels or ["series"]]
    own += [column for name in inputs for column in (table[name], by_series[name].shift())]
    own = np.column_stack(own)

    def features(rows, leads):
        origins = rows - leads
        level = means[1][origins]
        cycles = -(-leads // season)
        lags = [leads + lag for lag in range(4)] + [season * (cycles + more) for more in (0, 1, 2)]
        lags += [np.maximum(leads, lag) for lag in (7 * season, 14 * season, 52 * season)]
        earlier = [np.where(lag <= place[rows], table.u.to_numpy()[(rows - lag).clip(0)], np.nan) for lag in lags]
        columns = [leads, own[rows], *(each - level for each in [*earlier, means[0][origins], means[-1][origins]])]
        if inputs:
            given = table[inputs].to_numpy(float)
            columns += [given[rows] - usual[origins], given[rows] - given[(rows - season * cycles).clip(0)]]
        return np.column_stack(columns), level

    rng = np.random.default_rng(0)
    known = np.flatnonzero(table.u.notna() & (place >= 1))
    rows = rng.choice(known, min(_MOST_EXAMPLES, 8 * len(known)))
    x, level = features(rows, rng.integers(1, horizon + 1, len(rows)).clip(max=place[rows]))
    is_usable = ~np.isnan(level)
    examples = lightgbm.Dataset(x[is_usable], (table.u.to_numpy()[rows] - level)[is_usable], params={"verbose": -1})
    ahead = np.flatnonzero(table.back < 0)
    x, level = features(ahead, -table.back.to_numpy(int)[ahead])
    settings = {"objective": "quantile", "learning_rate": 0.08, "verbose": -1, "num_threads": 1}
    found = [lightgbm.train(settings | {"alpha": each}, examples, 200).predict(x) for each in DECILES]
    quantiles = softness * np.sinh(np.sort(found, 0).T + level[:, None])
    return at_rows(future, table.iloc[ahead], quantiles.clip(0 if past.y.min() >= 0 else None))


@cache
def _chronos():
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos_quantiles(past, future, inputs, labels, season, horizon):
    table = on_every_step(past, future, inputs, labels)
    quantiles = []
    for _, own in table[table.back < _LONGEST_CONTEXT].groupby("series"):
        before, after = own[own.back >= 0], own[own.back < 0]
        if len(after):
            question = {"target": before.y.to_numpy()}
            for part, rows in (("past_covariates", before), ("future_covariates", after)):
                question[part] = {name: rows[name].to_numpy(float) for name in inputs}
            found, _ = _chronos().predict_quantiles([question], len(after), DECILES.tolist())
            quantiles.append(found[0][0].numpy())
    return at_rows(future, table[table.back < 0], np.vstack(quantiles))
