"""`summary`: what a model learned."""

from os import PathLike

from renyinp.api.opening import file_of
from renyinp.applied.models.base import Model
from renyinp.applied.models.files import any_model
from renyinp.applied.reports.destinations import Destinations
from renyinp.applied.reports.effects import draw_effects
from renyinp.applied.summary.summary import Summary, summary_of
from renyinp.errors import notify
from renyinp.method.streams import in_default_modes
from renyinp.training.plots.canvas import Plot


@in_default_modes
def summary(model: Model | str | PathLike[str], *, plot: Plot = None) -> Summary:
    """Say what a model learned. Print the result for half a page, which ends with its `methods` paragraph.

    The result has two data frames. `variation` has each output's `between_share`, `within_share` and `noise_share`
    of the variance, and its `noise_std` at a `typical` value. For series, `most_noise_std` also counts every quick
    change between neighbouring points as noise. `effects` has what is `expected` of a new series at
    each `value` of each `input`, with a 90% interval from `low` to `high`.
    Both are empty for a model that finds its effects in each series anew, as a forecaster does.

    - `model`: What `fit` returned, the path of any model, or "pretrained".
    - `plot`: A picture file, or a matplotlib figure, for the `effects`.
    """
    files = Destinations(None, plot, file_of(model))
    found = summary_of(any_model(model, "cpu"))
    if plot is not None and found.effects.empty:
        notify("this model has no effects of its own, so no picture was drawn")
    else:
        files.write(found.effects, lambda sheet: draw_effects(sheet, found.effects))
    return found
