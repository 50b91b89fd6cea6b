"""The options that the commands for a user's own data share, and how their values are read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from renyinp.errors import InputError

TablePath = Annotated[
    Path,
    Argument(metavar="TABLE", help="A CSV, TSV, Excel or Parquet file with a row for each observation, or NetCDF."),
]
Kinds = Annotated[
    list[str] | None,
    Option(
        metavar="[COL=]KIND",
        help="An output's kind: real, count, binary, ordinal or category. ordinal:LOW,MID,HIGH gives the order.",
    ),
]
SoldOut = Annotated[str | None, Option(metavar="COL", help="A column that says yes where stock ran out.")]
Holidays = Annotated[
    str | None, Option(metavar="COUNTRY", help="Learn the effects of a country's holidays, such as US or DE-BY.")
]
RowGroups = Annotated[
    list[str] | None, Option(metavar="COL", help="Also score the rows in groups, by a column such as promotion.")
]
Resolution = Annotated[
    float | None, Option(metavar="R", help="The size of a map's cells, in the units of its coordinates.")
]
Series = Annotated[list[str] | None, Option(metavar="NAME", help="A series to draw. May be repeated.")]
OutTable = Annotated[
    Path | None, Option(metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file; .nc for a map. Default: stdout.")
]
Panels = Annotated[Path | None, Option(metavar="FILE", help="A picture with a panel for each series.")]
Step = Annotated[
    str | None,
    Option(
        "--step",
        metavar="STEP",
        help="The horizon's step, such as month, business-day, '15 minutes' or 0.5. Default: the series' own.",
    ),
]
Bounds = Annotated[
    list[str] | None,
    Option(
        metavar="[COL=]LOW:HIGH",
        help="An output's range, such as 0:1, 0: or conc=0:100. A colon alone means no bounds.",
    ),
]


@dataclass(frozen=True)
class Columns:
    """The options that say what a table's columns are."""

    task: Annotated[
        list[str] | None, Option(metavar="COL", help="For pretrained: the column that tells the series apart.")
    ] = None
    x: Annotated[
        list[str] | None,
        Option(metavar="COL", help="For pretrained: an input column, the time first. May be repeated."),
    ] = None
    y: Annotated[list[str] | None, Option(metavar="COL", help="For pretrained: an output column.")] = None
    kind: Kinds = None
    space: Annotated[
        list[str] | None, Option(metavar="COL", help="For maps: a coordinate, such as lon. Give it twice.")
    ] = None
    time: Annotated[
        str | None, Option(metavar="COL", help="For maps: the column of dates, so that yesterday informs today.")
    ] = None
    covariates: Annotated[
        Path | None, Option(metavar="FILE", help="For maps: a NetCDF grid of further inputs, such as height.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        """These options, as the Python functions take them."""
        names = {"task": self.task, "x": self.x or (), "y": self.y or (), "space": self.space or (), "time": self.time}
        return names | {"kinds": by_output("--kind", self.kind, self.y), "covariates": self.covariates}


@dataclass(frozen=True)
class Reading:
    """The options that say how to read a table's cells."""

    keep_outliers: Annotated[
        bool, Option("--keep-outliers", help="Take codes such as -999, and values that look like typos, as real.")
    ] = False
    encoding: Annotated[str, Option(metavar="NAME", help="The table's encoding, such as cp1252.")] = "utf-8"
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, . or , where numbers such as 1.020 are ambiguous.")
    ] = None
    dates: Annotated[
        str | None,
        Option(metavar="ORDER", help="dmy, mdy or ymd, for dates such as 03/04/24. With none, 202012 stays a number."),
    ] = None


def by_output(option: str, values: list[str] | None, outputs: list[str] | None) -> dict[str, str]:
    """The values of an option of the form [COL=]VALUE, by column. The column may be left out if there is one output.

    >>> by_output("--kind", ["count"], ["fits"]), by_output("--kind", ["age=ordinal:<=5,>5"], ["fits", "age"])
    ({'fits': 'count'}, {'age': 'ordinal:<=5,>5'})
    """
    outputs = outputs or []
    found: dict[str, str] = {}
    for given in values or []:
        # A name may hold an equals sign, and so may a level.
        name = next((each for each in outputs if given.startswith(f"{each}=")), given.partition("=")[0])
        name, value = (name, given[len(name) + 1 :]) if "=" in given else ("", given)
        if not name and len(outputs) != 1:
            raise InputError(f"say which output it is about, as in {option} COL={given}")
        if found.setdefault(name or outputs[0], value) != value:
            raise InputError(f"{option} was given twice for {name or outputs[0]!r}")
    return found


def read_goals(values: list[str]) -> str | dict[str, str]:
    """The values of `--goal`, as one word or as a word for each output.

    >>> read_goals(["max"]), read_goals(["yield=max", "cost=min"])
    ('max', {'yield': 'max', 'cost': 'min'})
    """
    if len(set(values)) == 1 and "=" not in values[0]:
        return values[0]
    return by_output("--goal", values, None)


def read_bounds(bounds: list[str] | None, outputs: list[str] | None) -> dict[str, tuple[float | None, float | None]]:
    """The values of `--bounds`, by output. Bounds with no name apply to every output that has none of its own.

    >>> read_bounds(["0:", "share=0,1"], ["conc", "share"])
    {'conc': (0.0, None), 'share': (0.0, 1.0)}
    """
    named: dict[str, tuple[float | None, float | None]] = {}
    unnamed: dict[str, tuple[float | None, float | None]] = {}
    for given in bounds or []:
        name, _, ends = given.rpartition("=")
        try:
            low, high = (float(end) if end.strip() else None for end in ends.split(":" if ":" in ends else ","))
        except ValueError:
            raise InputError(f"bounds are written as 0:1, 0: or COL=0:100, not {given!r}") from None
        if not name and not outputs:
            raise InputError(f"without --y, bounds need their output, as in COL={ends}")
        chosen = named if name else unnamed
        for output in [name] if name else outputs or []:
            if chosen.setdefault(output, (low, high)) != (low, high):
                raise InputError(f"{output!r} was given two pairs of bounds; write both ends together, as in 0:1")
    return unnamed | named
