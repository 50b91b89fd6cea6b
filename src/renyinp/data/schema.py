"""Which of a table's columns play which part, and what each input holds."""

from typing import Literal

from renyinp.records import Record

UNSEEN = -1
"""The number of a level that training didn't have."""
UNNAMED_SERIES = "(group)"
"""The series column of a model that was fitted to arrays, which gave it no name."""


class Column(Record):
    """As a number, a date is its Unix time, a duration its seconds, and a category the place of its level."""

    kind: Literal["number", "date", "duration", "category"] = "number"
    levels: tuple[str, ...] = ()


class TableSchema(Record):
    task: str | tuple[str, ...]
    """The column that tells the series apart, or several that do so together, or none for a single series."""
    x: tuple[str, ...]
    y: tuple[str, ...]
    kinds: tuple[Column, ...] = ()
    """What each input holds, unless all are numbers."""
    along: int = 0
    """The axis: the input that a series runs along."""
    align: Literal["none", "start"] = "none"
    """With "start", the axis is measured from each series' first row."""

    @property
    def series_columns(self) -> tuple[str, ...]:
        return (self.task,) if isinstance(self.task, str) else self.task

    @property
    def inputs(self) -> tuple[Column, ...]:
        return self.kinds or (Column(),) * len(self.x)

    @property
    def column_names(self) -> list[str]:
        return [*self.series_columns, *self.x, *self.y]
