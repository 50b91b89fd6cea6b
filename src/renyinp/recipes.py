"""Ways to train. A recipe is only a set of defaults for ordinary settings, so a run records those, and not its name."""

from typing import Any, NamedTuple

from renyinp.errors import unknown

PAPER, FAST = "paper", "fast"


class Recipe(NamedTuple):
    model: dict[str, Any]
    """A model takes those of these that it has."""
    objective: dict[str, Any]
    training: dict[str, Any]


_FOR_EVERY_MODEL = Recipe(
    model={"first_slope": 3.0},
    objective={"particles": 4},
    training={
        "optimiser": "soap",
        "learning_rate": 3e-3,
        "warm_up": 0.03,
        "clip_norm": 1.0,
        "steps": 5000,
        "batch_size": 16,
        "validations": 4,
        "validation_tasks": 512,
    },
)
_BY_MODEL = {
    "np": Recipe({}, {}, {"steps": 13_000}),
    "banp": Recipe(
        {"first_slope": 10.0, "decoder_depth": 4},
        {"particles": 8},
        {"steps": 60_000, "batch_size": 32, "learning_rate": 2e-3},
    ),
    "vnp": Recipe({"max_frequency": 16.0}, {"particles": 2}, {"steps": 5000}),
    "anp": Recipe({}, {}, {"steps": 9000}),
    "tnpd": Recipe({"first_slope": 10.0}, {"particles": 8}, {"steps": 9000}),
}
"""These were chosen on the validation tasks of `rbf`."""
_ON_IMAGES = Recipe({"first_slope": 6.0, "first_reach": 1.0}, {}, {})
"""A pixel's x has half the range of a curve's."""


def recipe_for(name: object, model: str, domain: str) -> Recipe:
    if str(name).lower() not in (PAPER, FAST):
        raise unknown("recipe", name, (PAPER, FAST))
    if str(name).lower() == PAPER:
        return Recipe({}, {}, {})
    none = Recipe({}, {}, {})
    layers = _FOR_EVERY_MODEL, _BY_MODEL.get(model, none), _ON_IMAGES if domain in ("digits", "colour") else none
    return Recipe(
        *(general | of_the_model | of_the_data for general, of_the_model, of_the_data in zip(*layers, strict=True))
    )
