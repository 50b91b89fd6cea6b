"""What may be set in an experiment, in the user's own names."""

from pydantic import Field

from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.method.records import Record


class Factor(Record):
    """An input that can be set. It has `levels`, or listed `values`, or else a range."""

    name: str
    levels: tuple[str, ...] = ()
    """The levels, as the user spells them."""
    values: tuple[float, ...] = ()
    low: float = 0.0
    high: float = 0.0
    step: float = 0.0
    """The gap between settings, counted from `low`, or 0 for a free range."""
    is_logarithmic: bool = False
    descriptions: dict[str, tuple[float | str | None, ...]] = Field(default={})
    """By the name of a property, such as a ligand's cone angle: each level's, where that is known."""


class Limit(Record):
    """A weighted sum of factors must lie from `low` to `high`."""

    text: str
    weights: dict[str, float]
    low: float | None = None
    high: float | None = None
    is_strict: bool = Field(default=False, exclude=True)
    """Whether the sum may not equal its end. Only a stated limit is strict, and no file keeps those."""


class Space(Record):
    """The factors and their limits. An input that is no factor, and describes none, is fixed within a campaign."""

    factors: tuple[Factor, ...] = ()
    limits: tuple[Limit, ...] = ()

    def factor(self, name: str) -> Factor | None:
        return next((each for each in self.factors if column_key(each.name) == column_key(name)), None)

    @property
    def properties(self) -> list[str]:
        return [name for factor in self.factors for name in factor.descriptions]
