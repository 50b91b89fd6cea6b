"""The errors and warnings that a user can act on."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave is wrong. The message is one line, and says what is allowed."""


class MissingData(InputError):
    """A data set's file is not there, and could not be downloaded."""


class Notice(UserWarning):
    """The job goes on, but not quite as the user may expect."""


def unknown(kind: str, name: object, allowed: Iterable[object]) -> InputError:
    """The error for a name that is not among those allowed.

    >>> unknown("model", "gp", ["np", "anp"])
    InputError("unknown model 'gp'; choose from np, anp")
    """
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(map(str, allowed))}")


def check_range(name: str, value: int, least: int, greatest: int) -> None:
    if not least <= value <= greatest:
        raise InputError(f"{name} must be from {least} to {greatest:,}, not {value}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
