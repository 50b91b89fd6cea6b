"""What the command line needs beyond Typer: groups of options, groups of commands, and repeated options."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from typer.core import TyperCommand, TyperGroup

from renyinp.errors import InputError


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it, with the fields of each dataclass parameter as options in its place."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if dataclasses.is_dataclass(each.annotation)
    }
    flat = [
        option.replace(kind=option.KEYWORD_ONLY)
        for name, each in parameters.items()
        for option in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]

    @wraps(command)
    def flattened(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {each.name: each.annotation for each in flat}
    return flattened


class CommandsUnderHeadings(TyperGroup):
    """Lists the commands under their headings, with whole summaries. Typer's plain help would cut those short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            summary = inspect.cleandoc(command.help or "").partition("\n\n")[0]
            rows.setdefault(vars(command)["rich_help_panel"], []).append((name.ljust(9), summary))
        for heading, own in rows.items():
            with formatter.section(heading):
                formatter.write_dl(own)


class CommandWithNoLostOption(TyperCommand):
    """Refuses two values for an option that takes one. The parser would keep the last, and say nothing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for flag, values in self._single_valued(args).items():
            if len(different := list(dict.fromkeys(values))) > 1:
                raise InputError(f"{flag} takes one value, but was given {' and '.join(map(repr, different))}")
        return super().parse_args(ctx, args)

    def _single_valued(self, arguments: list[str]) -> dict[str, list[str]]:
        """The values that were given to each option that can't be repeated."""
        with_a_value = {
            flag: each
            for each in self.params
            if each.param_type_name == "option" and not getattr(each, "is_flag", False)
            for flag in each.opts
        }
        found: dict[str, list[str]] = {}
        words = iter(arguments)
        for word in words:
            if word == "--":
                break
            flag, equals, value = word.partition("=")
            if flag in with_a_value:
                value = value if equals else next(words, "")
                if not with_a_value[flag].multiple:
                    found.setdefault(flag, []).append(value)
        return found


def one_number_each(arguments: list[str]) -> list[str]:
    """Read `--alpha 0.3 0.7` as `--alpha 0.3 --alpha 0.7`, and `--particles 4 32` likewise.

    >>> one_number_each(["--alpha", "0", "0.7", "anneal", "table.csv"])
    ['--alpha', '0', '--alpha', '0.7', '--alpha', 'anneal', 'table.csv']
    """
    spelled: list[str] = []
    for argument in arguments:
        is_number = argument == "anneal" or argument.removeprefix("-").replace(".", "", 1).isdigit()
        if is_number and spelled[-2:-1] in (["--alpha"], ["--particles"]):
            spelled.append(spelled[-2])
        spelled.append(argument)
    return spelled
