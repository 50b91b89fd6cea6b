"""Which of a table's columns play which part, and what each input holds."""

from typing import Literal

from renyinp.method.records import Record
from renyinp.training.data.links import Kind

UNSEEN = -1
"""The code of a level that training didn't have."""
UNNAMED_SERIES = "(group)"
"""The series column of a model that was fitted to arrays, which gave it no name."""


class Column(Record):
    """What an input holds. As a number, a date is its Unix time, a duration its seconds, and a level its index."""

    kind: Literal["number", "date", "duration", "category"] = "number"
    levels: tuple[str, ...] = ()


class Output(Record):
    """What an output holds. As a number, a level is its entry in `numbers`."""

    kind: Kind = "real"
    levels: tuple[str, ...] = ()
    """The names of the levels, in order, and as the table spelt them."""
    values: tuple[float, ...] = ()
    """The levels as numbers, if the table gave them as numbers."""
    is_censored: bool = False
    """Whether the table had values that are only known to lie past a limit."""
    flags: str = ""
    """The name of the column that marks censored values, if there is one."""
    flags_sell_outs: bool = False
    """Whether the `flags` column marks sales that ran out of stock, so that demand was at least the value."""

    @property
    def is_plain(self) -> bool:
        return self.kind == "real" and not self.is_censored

    @property
    def is_numeric(self) -> bool:
        """Whether this output's results are given as numbers, and not by the names of its levels."""
        return self.kind not in ("ordinal", "category") or (self.kind == "ordinal" and self.numbers == self.values)

    @property
    def numbers(self) -> tuple[float, ...]:
        """The number of each level: an ordinal's own if they rise, or else its rank from 1. Others count from 0."""
        if self.kind == "ordinal" and self.values and list(self.values) == sorted(self.values):
            return self.values
        return tuple(float(place + (self.kind == "ordinal")) for place in range(len(self.levels)))


class TableSchema(Record):
    task: str | tuple[str, ...]
    """The column that tells the series apart, or several that do so together, or none for a single series."""
    x: tuple[str, ...]
    y: tuple[str, ...]
    kinds: tuple[Column, ...] = ()
    """What each input holds, unless all are numbers."""
    along: int = 0
    """The index of the axis, which is the input that a series runs along."""
    align: Literal["none", "start"] = "none"
    """Where the axis is measured from: "start" means each series' first row."""
    output_kinds: tuple[Output, ...] = ()
    """What each output holds, unless all are real numbers that are known exactly."""
    has_exposure: bool = False
    """Whether the last input multiplies the counts, as the time at risk does."""

    @property
    def series_columns(self) -> tuple[str, ...]:
        return (self.task,) if isinstance(self.task, str) else self.task

    @property
    def inputs(self) -> tuple[Column, ...]:
        return self.kinds or (Column(),) * len(self.x)

    @property
    def outputs(self) -> tuple[Output, ...]:
        return self.output_kinds or (Output(),) * len(self.y)

    @property
    def column_names(self) -> list[str]:
        return [*self.series_columns, *self.x, *self.y]
