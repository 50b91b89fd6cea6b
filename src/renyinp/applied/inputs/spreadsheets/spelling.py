"""What settles a cell that could mean two things: the user's options, and the habits of an earlier table."""

from dataclasses import dataclass
from typing import NamedTuple

from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.errors import unknown

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
USUAL_SEPARATOR = {".": ",", ",": ";"}
"""The separator that usually goes with each decimal mark."""
NO_DATES = "none"
"""The value of `dates` which says that bare numbers such as 202012 are only numbers."""


def usual_decimal(separator: str | None) -> str:
    return "," if separator == ";" else "."


class Habits(NamedTuple):
    """How a table turned out to be written. A field is None where no cell showed it."""

    decimal: str | None = None
    dates: str | None = None
    year: int | None = None
    """A typical year of its dates, from which a year of two digits takes its century."""
    out_of_100: tuple[str, ...] = ()
    """The keys of the columns whose plain numbers are too large for fractions. In those, a later 45% is 45."""

    def over(self, other: "Habits") -> "Habits":
        """These habits, with the gaps filled from the others."""
        out_of_100 = tuple(dict.fromkeys((*self.out_of_100, *other.out_of_100)))
        return Habits(self.decimal or other.decimal, self.dates or other.dates, self.year or other.year, out_of_100)

    def whole_of(self, column: object) -> int:
        """What 100% is in the column of that name."""
        return 100 if column_key(column) in self.out_of_100 else 1


@dataclass(frozen=True)
class Spelling:
    """How to read ambiguous cells: by an option first, then by the table's other cells, then by what is remembered."""

    encoding: str = "utf-8"
    decimal: str | None = None
    dates: str | None = None
    remembered: Habits = Habits()  # noqa: RUF009

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise unknown("decimal mark", self.decimal, map(repr, DECIMAL_MARKS))
        if self.dates not in (None, NO_DATES, *DATE_ORDERS):
            raise unknown("order of dates", self.dates, [*DATE_ORDERS, NO_DATES])

    @property
    def date_order(self) -> str | None:
        return None if self.dates == NO_DATES else self.dates
