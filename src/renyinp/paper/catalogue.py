"""Every experiment by name, and choosing among their runs."""

from collections.abc import Sequence

from renyinp.errors import InputError, unknown
from renyinp.paper.budget import Budget
from renyinp.paper.figures import FIGURE_1, FIGURE_2, FIGURE_4, GALLERIES, figure_3
from renyinp.paper.layout import Experiment
from renyinp.paper.setting import Need
from renyinp.paper.tables import CONVNP, EXTENSIONS, PARTICLES, TABLES


def catalogue(budget: Budget) -> dict[str, Experiment]:
    figures = FIGURE_1, FIGURE_2, figure_3(budget.alphas), FIGURE_4, *GALLERIES
    listed = *TABLES, *figures, EXTENSIONS, PARTICLES, CONVNP
    return {experiment.name: experiment for experiment in listed}


def choose(names: Sequence[str], budget: Budget) -> list[Experiment]:
    known = catalogue(budget)
    asked = [name.lower().replace(" ", "") for name in names]
    for name in asked:
        if name != "all" and name not in known:
            raise unknown("experiment", name, ["all", *known])
    return [experiment for name, experiment in known.items() if name in asked or "all" in asked]


def filtered(needs: Sequence[Need], only: Sequence[str]) -> list[Need]:
    """The needs that match any of the filters. A filter is words with commas between, which must all match.

    A word is a model, data set or objective, a change such as `alpha=0`, or `default` for no change at all.
    """
    words = {need: need.setting.words for need in needs}
    kept: set[Need] = set() if only else set(needs)
    for text in only:
        asked = set(text.lower().replace(",", " ").split())
        for word in asked.difference(*words.values()):
            raise unknown("--only word", word, sorted(set().union(*words.values())))
        matching = {need for need in needs if asked <= words[need]}
        if not matching:
            raise InputError(f"no run matches all of {text!r}; to ask for either, repeat --only")
        kept |= matching
    return [need for need in dict.fromkeys(needs) if need in kept]
