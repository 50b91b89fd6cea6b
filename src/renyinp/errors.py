"""The errors and warnings that a user can act on."""

import inspect
import warnings
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """Something that the user gave is wrong. The message is one line, and says what is allowed."""


class MissingData(InputError):
    """A data set's file is not there, and could not be downloaded."""


class Notice(UserWarning):
    """The job goes on, but not quite as the user may expect."""


def notify(message: str) -> None:
    """Warn with a `Notice` that points at the user's own line, however deep in the package it arises."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("renyinp."):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, Notice, stacklevel=level)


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
    """
    >>> counted(1, "row"), counted(1200, "row"), counted(2, "series")
    ('1 row', '1,200 rows', '2 series')
    """
    return f"{count:,} {noun}" + ("" if count == 1 or noun == "series" else "s")


def some_of(names: Sequence[str]) -> str:
    """The first few of a user's names, for a message.

    >>> some_of(list("abcdefg"))
    "'a', 'b', 'c', 'd', 'e' and 2 more"
    """
    first = ", ".join(repr(name[:40]) for name in names[:5])
    return first if len(names) <= 5 else f"{first} and {len(names) - 5:,} more"


def printable(text: str) -> str:
    """Text that can't act on a terminal: each control character is spelt as Python would write it."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
