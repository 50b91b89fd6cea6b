"""What an input column holds, and how its values become numbers."""

from typing import Literal

import numpy as np
import pandas as pd

from renyinp.records import Record

UNSEEN = -1
"""The number of a level that training didn't have."""
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("us")


class Column(Record):
    kind: Literal["number", "date", "duration", "category"] = "number"
    levels: tuple[str, ...] = ()

    def numbers(self, values: pd.Series) -> np.ndarray:
        """A date becomes its Unix time, a duration its seconds, and a category the place of its level."""
        if self.kind == "category":
            return np.where(
                values.isna(), np.nan, pd.Index(self.levels, dtype=object).get_indexer(pd.Index(labels(values)))
            )
        if self.kind == "date" or pd.api.types.is_datetime64_any_dtype(values):
            if pd.api.types.is_numeric_dtype(values):
                return values.to_numpy(np.float64)
            moments = pd.to_datetime(values, utc=True, format="ISO8601")
            return (moments - _EPOCH).dt.total_seconds().to_numpy(np.float64)
        if pd.api.types.is_timedelta64_dtype(values):
            return values.dt.total_seconds().to_numpy(np.float64)
        return values.to_numpy(np.float64, na_value=np.nan)


def labels(values: pd.Series) -> pd.Series:
    """Levels as they are compared: without letter case or stray spaces, and 2.0 as 2.

    >>> labels(pd.Series([" Low  dose", 2.0, "2"])).tolist()
    ['low dose', '2', '2']
    """
    text = values.astype(object).astype(str).str.normalize("NFKC").str.strip().str.lower()
    return text.str.replace(r"\s+", " ", regex=True).str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
