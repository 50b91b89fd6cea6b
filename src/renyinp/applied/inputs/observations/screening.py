"""Leaving out of a table its codes for missing values, its typos, and zeros before a launch or out of stock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.steps import DAY, MONTH, WEEK, YEAR
from renyinp.applied.inputs.outliers import KEEPING, Circumstances, codes_in, typos_in
from renyinp.applied.inputs.outliers.idle import Idle, idle_zeros
from renyinp.applied.inputs.spreadsheets.cells import row_name
from renyinp.errors import counted, notify
from renyinp.training.data.schema import TableSchema

_SEASONS_OF_DATES = DAY, WEEK, MONTH, 52 * WEEK, YEAR
_SEASONS_IN_STEPS = np.array([4, 7, 12, 24, 52])
_NAMED = 5


@dataclass(frozen=True)
class Screening:
    """Finds the values to leave out. It compares them within each series or, if not `by_series`, with training."""

    keep_outliers: bool = False
    by_series: bool = False
    trained: Sequence[tuple[float, float]] = ()
    """The range of each output in training."""

    def screened(self, observations: Observations) -> Observations:
        """The observations with their codes, typos and idle zeros blank, after a note that names them."""
        observations = self.without_codes_in_inputs(observations)
        is_typo = self.typos(observations)
        self.note(observations, is_typo)
        return blanked(observations, is_typo)

    def note(self, observations: Observations, is_typo: np.ndarray) -> None:
        idle = self._idle(blanked(observations, is_typo & (observations.y != 0)))
        # A backtest leaves out zeros that are idle at one origin, even if they aren't in the whole table.
        is_idle = is_typo.all(1) & (idle.ended | _in_runs_of_zeros(observations) & self.by_series)
        if is_idle.any():
            found = f"left out {counted(int(is_idle.sum()), 'zero')}, {_where(observations, is_idle)}"
            notify(
                f"{found}: they seem to lie before a launch or in a time out of stock, which hides demand; {KEEPING}"
            )
        if idle.going_on.any():
            found = f"a run of zeros hasn't ended, {_where(observations, idle.going_on)}"
            notify(f"{found}, so it counts as real; if the product is only out of stock, leave those values blank")
        is_typo = is_typo & ~is_idle[:, None]
        for output in np.flatnonzero(is_typo.any(0)).tolist():
            rows = np.flatnonzero(is_typo[:, output])
            named = self._named(observations, output, rows[:_NAMED]) + ["and so on"] * (len(rows) > _NAMED)
            where = observations.listed(observations.series[rows])
            notify(
                f"left out {counted(len(rows), 'value')} far from all others, in {where}: {', '.join(named)}; {KEEPING}"
            )

    def typos(self, observations: Observations) -> np.ndarray:
        """Which values to leave out, as [rows, outputs]. Levels, limits and counts with an exposure always stay."""
        schema = observations.schema
        is_typo = np.zeros(observations.y.shape, bool)
        if self.keep_outliers:
            return is_typo
        order, circumstances = self._circumstances(observations)
        for at, output in enumerate(schema.outputs if len(order) else ()):
            if not output.levels and not (output.kind == "count" and schema.has_exposure):
                values = np.where(observations.is_censored[order, at], np.nan, observations.y[order, at])
                trained = self.trained[at] if self.trained else ()
                is_typo[order, at] = typos_in(values, circumstances, self.by_series, trained)
        return is_typo | self._idle(blanked(observations, is_typo)).ended[:, None]

    def _idle(self, observations: Observations) -> Idle:
        """Which rows are zeros before a launch or out of stock. With several outputs, all must be 0."""
        found = Idle(*np.zeros((2, len(observations.y)), bool))
        has_levels = any(output.levels for output in observations.schema.outputs)
        if self.by_series and not self.keep_outliers and not has_levels and (observations.y == 0).any():
            order, circumstances = self._circumstances(observations)
            found.ended[order], found.going_on[order] = idle_zeros(observations.y[order].sum(1), circumstances)
        return found

    def without_codes_in_inputs(self, observations: Observations) -> Observations:
        """The observations with codes such as −999 blank in the inputs. Any other extreme input stays."""
        schema = observations.schema
        x = observations.x
        for at, (name, kind) in enumerate(zip(schema.x[: len(schema.x) - schema.has_exposure], schema.inputs)):  # noqa: B905
            if self.keep_outliers or self._says_where(schema, at) or kind.kind != "number":
                continue
            if (is_code := codes_in(x[:, at])).any():
                found = f"{x[is_code, at][0]:g} in {counted(int(is_code.sum()), 'row')}"
                notify(f"column {name!r} has {found}, which is taken as a code for a missing value; {KEEPING}")
                x = x.copy()
                x[is_code, at] = np.nan
        return observations if x is observations.x else replace(observations, x=x)

    def _says_where(self, schema: TableSchema, at: int) -> bool:
        return at == schema.along

    def _named(self, observations: Observations, output: int, rows: np.ndarray) -> list[str]:
        first = observations.first_output(output, np.arange(len(observations.y)) == rows[0])
        return [
            first,
            *(f"{observations.y[row, output]:g} in {row_name(observations.labels, row)}" for row in rows[1:]),
        ]

    def _circumstances(self, observations: Observations) -> tuple[np.ndarray, Circumstances]:
        """The rows that can be judged, and what is known of each."""
        return observations.order, _in_time(observations, observations.order)


@dataclass(frozen=True)
class CodesAlone(Screening):
    """Leaves out only codes such as −999. In a campaign of experiments, an extreme result is what is sought."""

    def typos(self, observations: Observations) -> np.ndarray:
        is_code = np.column_stack([codes_in(values) for values in observations.y.T])
        return is_code & (not self.keep_outliers) & ~observations.is_censored

    def blanked(self, observations: Observations) -> Observations:
        """The observations with their codes blank, and no note."""
        return blanked(observations, self.typos(observations))


def _where(observations: Observations, is_among: np.ndarray) -> str:
    first = observations.order[is_among[observations.order]][0]
    return f"in {observations.listed(observations.series[is_among])} from {row_name(observations.labels, first)}"


def _in_runs_of_zeros(observations: Observations) -> np.ndarray:
    """Which rows are 0, as is the known row before or after them in their series."""
    rows = observations.known
    is_zero = (observations.y[rows] == 0).all(1)
    is_a_pair = is_zero[1:] & is_zero[:-1] & (np.diff(observations.series[rows]) == 0)
    return np.isin(np.arange(len(observations.y)), [rows[1:][is_a_pair], rows[:-1][is_a_pair]])


def blanked(observations: Observations, cells: np.ndarray) -> Observations:
    return replace(observations, y=np.where(cells, np.nan, observations.y)) if cells.any() else observations


def _in_time(observations: Observations, rows: np.ndarray) -> Circumstances:
    schema = observations.schema
    series = observations.series[rows]
    times = observations.axis[rows]
    gaps = np.diff(times)[np.diff(series) == 0]
    if schema.inputs[schema.along].kind == "date":
        seasons: Sequence[float] = _SEASONS_OF_DATES
    else:
        seasons = (_SEASONS_IN_STEPS * np.median(gaps)).tolist() if len(gaps) else ()

    def inputs(places: np.ndarray) -> np.ndarray:
        return observations.further_inputs(rows[places])

    return Circumstances(series, times[:, None], inputs if observations.has_further_inputs else None, seasons)
