"""A TOML file's settings, overruled by flags."""

from collections.abc import Mapping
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


def overruled(settings: dict[str, Any], flags: Mapping[str, object]) -> dict[str, Any]:
    """The settings, with the value of each flag that was given in place of their own.

    >>> overruled({"model": {"name": "np", "width": 8}}, {"model.name": "anp", "seed": 1, "data.name": None})
    {'model': {'name': 'anp', 'width': 8}, 'seed': 1}
    """
    merged = dict(settings)
    for path, value in flags.items():
        section, _, key = path.partition(".")
        if value is not None:
            merged[section] = {**merged.get(section, {}), key: value} if key else value
    return merged
