"""An experiment is data: the runs that it needs, and where their scores or predictions go."""

from dataclasses import dataclass
from typing import NamedTuple

from renyinp.paper.setting import TEST, Need, Setting, Trial


class Printed(NamedTuple):
    """A number as the paper prints it."""

    mean: float
    std: float | None = None


class Cell(NamedTuple):
    """One number of a table or a chart: a score of a setting on some test tasks, beside the paper's."""

    setting: Setting
    score: str = "target_ll"
    """A field of `Scores`, or "seconds"."""
    trial: Trial = TEST
    printed: Printed | None = None


class Row(NamedTuple):
    label: str
    cells: tuple[Cell, ...]
    printed_rank: float | None = None


class Block(NamedTuple):
    """Rows that are compared. Each is tested against the last, which is the one that should win."""

    labels: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Experiment:
    name: str
    heading: str
    caption: str

    @property
    def needs(self) -> list[Need]:
        raise NotImplementedError


@dataclass(frozen=True)
class Table(Experiment):
    headers: tuple[str, ...]
    """The headers above the blocks' labels and the rows' label."""
    blocks: tuple[Block, ...]
    column_notes: tuple[str, ...] = ()
    """What follows the data's name above each column."""
    ranked: bool = False

    @property
    def needs(self) -> list[Need]:
        return [Need(cell.setting, cell.trial) for block in self.blocks for row in block.rows for cell in row.cells]


class Line(NamedTuple):
    label: str
    points: tuple[tuple[float, Cell], ...]


class Chart(NamedTuple):
    title: str
    x: str
    y: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Charts(Experiment):
    """Scores against a setting. A chart whose x is α marks the best one."""

    charts: tuple[Chart, ...]
    columns: int

    @property
    def needs(self) -> list[Need]:
        cells = (cell for chart in self.charts for line in chart.lines for _, cell in line.points)
        return [Need(cell.setting, cell.trial) for cell in cells]


class GalleryPanel(NamedTuple):
    title: str
    setting: Setting


@dataclass(frozen=True)
class Gallery(Experiment):
    """The first seed's predictions of one test task, in two columns."""

    panels: tuple[GalleryPanel, ...]
    context: int
    trial: Trial = TEST
    latents: bool = False
    """Whether to draw the two-dimensional latent distributions too, beside the analytic example."""

    @property
    def needs(self) -> list[Need]:
        return [Need(panel.setting, self.trial) for panel in self.panels]
