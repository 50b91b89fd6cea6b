"""How the counts, levels and limits of a table's outputs map to intervals of a latent real value."""

import numpy as np
from scipy.special import ndtri

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.training.data.links import Link
from renyinp.training.data.schema import Output


def links_of(observations: Observations) -> tuple[Link, ...]:
    """The link of each output. The tuple is empty if every output is a real number that is known exactly."""
    y = observations.y[observations.usable_rows]
    return tuple(_link(output, values) for output, values in zip(observations.schema.output_kinds, y.T, strict=False))


def _link(output: Output, values: np.ndarray) -> Link:
    """An output's link. Its cuts give each level its share of the table under a standard normal, and never 0."""
    if not output.levels:
        return Link(kind=output.kind)
    counts = (values[:, None] == np.array(output.numbers)).sum(0) + 0.5
    if output.kind == "category":
        cuts = -ndtri(counts / counts[::-1].cumsum()[::-1])[:-1]
    else:
        cuts = ndtri(counts.cumsum()[:-1] / counts.sum())
    return Link(kind=output.kind, cuts=cuts.round(6).tolist(), values=output.numbers)
