"""`verify`: how saved forecasts fared against what then happened."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from renyinp.errors import InputError, counted, notify
from renyinp.jobs.backtest import beside_the_baselines
from renyinp.jobs.forecast_scores import DECILES, Backtest, scored
from renyinp.jobs.naive import FOR_SERIES
from renyinp.jobs.summaries import quantile_name
from renyinp.jobs.windows import windows_before
from renyinp.observations.declarations import Declared, Kinds
from renyinp.observations.frames import Table, open_frame
from renyinp.observations.results import forecasts_in_the_users_terms
from renyinp.observations.row_groups import row_groups
from renyinp.observations.screening import Screening
from renyinp.observations.tables import Names, ParsedTable, named_columns, read_known_table, read_new_table
from renyinp.observations.timetable import Timetable
from renyinp.refusals import refuse, subjects_of_kinds
from renyinp.spreadsheets.cells import column_key
from renyinp.spreadsheets.spelling import Spelling


def verify(
    forecasts: Table,
    table: Table,
    *,
    x: Names,
    y: str,
    task: Names | None = None,
    kinds: Kinds | None = None,
    by: Names = (),
    keep_outliers: bool = False,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
) -> Backtest:
    """Score the `forecasts` that `predict` once wrote, against a `table` that has their past and what then happened.

    The result and the other arguments are as for `backtest`. The baselines start where each series' forecasts do.
    Without all nine deciles, the loss is over the quantiles that there are. Without the median, MASE is of the mean.
    """
    spelling = Spelling(encoding, decimal, dates)
    happened = read_new_table(table, named_columns(task, x, y), spelling, (), Declared(kinds or {}), True)
    refuse(subjects_of_kinds([happened.observations.schema.outputs[0].kind]), {"verify": True})
    observations = Screening(keep_outliers, by_series=True).screened(happened.observations)
    saved, levels = _read(forecasts, happened, replace(spelling, remembered=happened.habits))

    known = observations.known
    keys = {"series": observations.series[known], "time": observations.axis[known], "row": known}
    matched = saved.merge(pd.DataFrame(keys), on=["series", "time"])
    if matched.empty:
        raise InputError("the table has no value yet for any series and time that was forecast")
    windows = windows_before(Timetable(observations), saved.groupby("series").time.min(), matched.row.to_numpy())
    if not windows:
        raise InputError("the baselines need six values of a series, on a regular step, before its first forecast")
    rows = np.concatenate([window.split.query for window in windows])
    if unscored := len(saved) - len(rows):
        notify(f"left out {counted(unscored, 'forecast')}, for which the table has no value or too little history")
    if not set(DECILES) <= set(levels):
        notify(f"the loss is over only {counted(len(levels), 'quantile')}, so it can't be compared with a backtest's")
    own = matched.set_index("row").loc[np.sort(rows)].drop(columns=["series", "time"])
    found = {name: values.to_numpy()[:, None] for name, values in own.items()}
    compared = beside_the_baselines(observations, windows, found, FOR_SERIES, levels)  # type: ignore[arg-type]
    result = scored(compared, observations.names, row_groups(happened, by, spelling), levels)
    return replace(result, forecasts=forecasts_in_the_users_terms(happened, result.forecasts))


def _read(forecasts: Table, happened: ParsedTable, spelling: Spelling) -> tuple[pd.DataFrame, list[float]]:
    """With the table's own numbers for the series, and −1 for those that it lacks."""
    schema = happened.observations.with_only_its_axis().schema
    (output,) = schema.y
    source = open_frame(forecasts, [*schema.series_columns, *schema.x, f"{output}_mean"], spelling.encoding)
    if source.has("predicted_rows"):
        raise InputError("these forecasts are totals; verify takes those of single steps")
    pattern = re.compile(re.escape(column_key(f"{output}_q")) + r"(0\.\d+)")
    levels = sorted(float(found[1]) for name in source.frame if (found := pattern.fullmatch(column_key(name))))
    if not levels:
        raise InputError(f"the forecasts need columns such as {output}_mean and {output}_q0.05, as predict writes them")
    statistics = ["mean", *map(quantile_name, levels)]
    names = [f"{output}_{statistic}" for statistic in statistics]
    read = read_known_table(forecasts, schema.replace(y=names, output_kinds=()), spelling).observations
    series = pd.Index(happened.observations.names).get_indexer(pd.Index(read.names))[read.series]
    if pd.DataFrame({"series": read.series, "time": read.axis}).duplicated().any():
        raise InputError(f"the forecasts repeat a value of {schema.x[0]!r}; if they are several series, give --task")
    return pd.DataFrame(read.y, columns=statistics).assign(series=series, time=read.axis).dropna(), levels
