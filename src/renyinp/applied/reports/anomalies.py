"""The least probable rows and series, as text."""

import pandas as pd

from renyinp.applied.jobs.anomalies import SUSPECT
from renyinp.errors import counted, printable

READ_COLUMNS = "read_columns"
"""The key, in the `attrs` of ranked rows, of the columns that are worth printing."""


def anomaly_lines(rows: pd.DataFrame, series: pd.DataFrame, top: int) -> list[str]:
    judged = rows[rows.tail_probability.notna()]
    rare = int((judged.tail_probability < SUSPECT).sum())
    by_chance = SUSPECT * len(judged)
    lines = [
        f"Of {counted(len(judged), 'row')}, {rare:,} had a tail probability below {SUSPECT:g}. "
        f"Chance alone would give {by_chance:,.1f}.",
        "",
        *_table(judged[rows.attrs[READ_COLUMNS]].head(top).reset_index(allow_duplicates=True)),
    ]
    return lines if len(series) < 2 else [*lines, "", "The least probable series:", *_table(series.head(top))]


def _table(frame: pd.DataFrame) -> list[str]:
    cells = (
        frame.astype(object)
        .where(frame.notna(), "")
        .map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else printable(str(cell))[:30])
    )
    return (
        cells.rename(columns=lambda name: printable(str(name))).to_string(index=False).splitlines()
        if len(frame)
        else []
    )
