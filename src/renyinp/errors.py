"""The errors and warnings that a user can act on."""

import inspect
import re
import shlex
import warnings
from collections.abc import Iterable, Sequence

_ARGUMENTS = {
    "--align start": 'align="start"',
    "--bounds 0:": "bounds=(0, None)",
    "--bounds :": "bounds=(None, None)",
    "--category": "categories=",
    "--dates none": 'dates="none"',
    "--keep-outliers": "keep_outliers=True",
    "--kind": "kinds=",
    "--no-escape": "escape=False",
    "--total series": 'total="series"',
}
"""How Python spells the flags in notes. Any other, such as `--data-dir`, becomes `data_dir=`."""
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_KIND = r"""(?:'[^']*'|"'")+|[\w@%+=:,./-]+=[\w@%+=:,./-]+"""
"""The COL=KIND after `--kind`, as `shlex.quote` writes it."""
_FLAG = "|".join([*map(re.escape, _ARGUMENTS), "--[a-z][a-z-]*"])
_QUOTED_OR_FLAG = re.compile(rf"(?<!\w)(?:{_QUOTED})|(?<!\S)(?:--kind ({_KIND})|({_FLAG})(?![\w-]))")


class InputError(ValueError):
    """Something that the user gave is wrong. The message is one line, and says what is allowed."""


class MissingData(InputError):
    """A data set's file is not there, and could not be downloaded."""


class Notice(UserWarning):
    """The job goes on, but not quite as the user may expect.

    A note is written with the command's flags, and the command prints that text, `args[0]`.
    In Python it names arguments instead. Text in quotes is the user's own, and stays as it is.

    >>> print(Notice("left out series '--a'; --keep-outliers keeps it, as does --kind y=count"))
    left out series '--a'; keep_outliers=True keeps it, as does kinds={'y': 'count'}
    """

    def __str__(self) -> str:
        return _QUOTED_OR_FLAG.sub(_as_an_argument, super().__str__())


def _as_an_argument(match: re.Match[str]) -> str:
    kind_of_a_column, flag = match.groups()
    if kind_of_a_column:
        # A column's name may hold an equals sign, and so may a level.
        column, *kind = re.split(r"=(?=\w+(?::|$))", shlex.split(kind_of_a_column)[0], maxsplit=1)
        return f"kinds={{{column!r}: {''.join(kind)!r}}}"
    return _ARGUMENTS.get(flag, f"{flag[2:].replace('-', '_')}=") if flag else match[0]


def notify(message: str) -> None:
    """Warn with a `Notice` that points at the user's own line, however deep in the package it arises."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("renyinp."):
        frame = frame.f_back
        level = level + 1
    warnings.warn(Notice(message), stacklevel=level)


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
    """A count with its noun, in the singular or the plural.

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
