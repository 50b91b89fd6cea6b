"""Options that are given twice. The parser would keep the last value, and drop the others without a word."""

from typing import Any

from typer.core import TyperCommand

from renyinp.errors import InputError


class CommandWithNoLostOption(TyperCommand):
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
