"""The four tables of a diagnosis as a picture."""

import textwrap

from matplotlib import colormaps

from renyinp.training.plots.canvas import BLUE, GREY, RED, Sheet, canvas, label
from renyinp.training.plots.curves import draw_scores
from renyinp.training.scores.diagnosis import Diagnosis

_LEAST_RANGE = 0.2


def draw_diagnosis(sheet: Sheet, found: Diagnosis) -> None:
    """A panel for each table that the model has, with the verdict below."""
    names = [name for name in ("ess", "bound", "calibration", "by_context") if len(getattr(found, name))]
    rows = [names[:2], names[2:] * (5 - len(names))] if len(names) > 2 else [names]
    with canvas(sheet, 9, 0.9 + 3 * len(rows)) as figure:
        panels = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
        if "ess" in panels:
            panels["ess"].plot(found.ess.alpha, found.ess.ess, color=BLUE, marker="o", markersize=3)
            panels["ess"].axvline(found.alpha, color=RED, linestyle="--", label="the model's α")
            panels["ess"].set(xlabel="α", ylabel=f"effective sample size of {found.particles}", ylim=(0, None))
            panels["ess"].legend(frameon=False)
            for place, (alpha, own) in enumerate(found.bound.groupby("alpha")):
                colour = colormaps["viridis"](place / len(found.ess))
                panels["bound"].plot(own.particles, own.bound, color=colour, marker=".", label=f"α = {alpha:g}")
            panels["bound"].set(xscale="log", xlabel="particles, K", ylabel="bound, nats a point")
            # A collapsed latent's lines should look as close as they are.
            low, high = panels["bound"].get_ylim()
            panels["bound"].set_ylim(min(low, high - _LEAST_RANGE), high)
            counts = found.bound.particles.unique()
            panels["bound"].set_xticks(counts, map(str, counts))
            panels["bound"].minorticks_off()
            panels["bound"].legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        if "calibration" in panels:
            levels = found.calibration.level
            panels["calibration"].plot(levels, levels, color=GREY, linestyle=":", label="calibrated")
            panels["calibration"].plot(levels, found.calibration.coverage, color=BLUE, marker="o", markersize=3)
            panels["calibration"].set(xlabel="central interval", ylabel="share of targets inside")
            panels["calibration"].legend(frameon=False)
        table = found.by_context
        middles = list((table.least + table.most) / 2)
        draw_scores(panels["by_context"], middles, list(table.target_ll), list(table.se), BLUE, "")
        panels["by_context"].set(xlabel="context points", ylabel="target LL, with its standard error")
        figure.suptitle(label(found.subject, 80))
        figure.supxlabel(textwrap.fill(found.verdict, 130), fontsize="medium")
