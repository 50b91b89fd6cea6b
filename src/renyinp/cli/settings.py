"""A TOML file's settings, overruled by flags."""

from pathlib import Path
from typing import Any

from renyinp.errors import InputError, unknown
from renyinp.method.records import read_toml

_NAMED = ("model", "data", "objective")


def read_settings(
    path: Path | None, allowed: tuple[str, ...] = (*_NAMED, "training", "seed", "recipe")
) -> dict[str, Any]:
    if path is None:
        return {}
    settings = read_toml(path)
    for key, value in settings.items():
        if key not in allowed:
            raise unknown(f"setting in {path}:", key, allowed)
        if key in _NAMED and isinstance(value, str):
            settings[key] = {"name": value}
        elif key not in ("seed", "recipe") and not isinstance(value, dict):
            raise InputError(f"{key} in {path} must be a section, headed [{key}], not {value!r}")
    return settings


def overruled(settings: dict[str, Any], flags: dict[str, object]) -> dict[str, Any]:
    """Apply the flags that were given.

    >>> overruled({"model": {"name": "np", "width": 8}}, {"model.name": "anp", "seed": 1, "data.name": None})
    {'model': {'name': 'anp', 'width': 8}, 'seed': 1}
    """
    merged = dict(settings)
    for path, value in flags.items():
        section, _, key = path.partition(".")
        if value is not None:
            merged[section] = {**merged.get(section, {}), key: value} if key else value
    return merged


def run_flags(
    model: str | None, objective: str | None, particles: int | None, steps: int | None, seed: int | None
) -> dict[str, object]:
    names = ("model.name", "objective.name", "objective.particles", "training.steps", "seed")
    return dict(zip(names, (model, objective, particles, steps, seed), strict=True))
