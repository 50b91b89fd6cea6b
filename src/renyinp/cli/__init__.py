"""The `renyinp` command. Nothing here imports torch until a command runs."""

import os
import sys
import warnings

import typer

from renyinp import __version__
from renyinp.cli import (
    anomalies,
    backtest,
    bench,
    compare,
    demo,
    evaluate,
    fit,
    plot,
    predict,
    reproduce,
    results,
    score,
    suggest,
    train,
    tune,
    verify,
)
from renyinp.cli.console import say, show_warning
from renyinp.cli.repeats import CommandWithNoLostOption
from renyinp.errors import InputError, Notice

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_FOR_TABLES = demo, fit, predict, backtest, verify, score, anomalies, suggest
_FOR_RESEARCH = train, evaluate, plot, compare, tune, reproduce, results, bench
for command in (*_FOR_TABLES, *_FOR_RESEARCH):
    app.command(command.__name__.rpartition(".")[2], cls=CommandWithNoLostOption)(command.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"renyinp {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """Rényi Neural Processes: learn from many related series, and predict a new one with its uncertainty."""


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status. A user's mistake is one line on stderr."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show_warning(set())
        try:
            return app(_one_value_each(arguments or ["--help"]), "renyinp", standalone_mode=False) or 0
        except InputError as error:
            say(f"error: {error}")
        except typer.TyperException as error:
            say(f"error: {error.format_message().rstrip('.')}; see --help")
            return 2
        except BrokenPipeError:
            # The reader, such as `head`, has all that it wants. Python would complain again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    if status == 130:
        say("stopped; the same command again resumes, with at most 15 seconds of training lost")
    sys.exit(status)


def _one_value_each(arguments: list[str]) -> list[str]:
    """Read `--alpha 0.3 0.7` as `--alpha 0.3 --alpha 0.7`.

    >>> _one_value_each(["--alpha", "0", "0.7", "anneal", "table.csv"])
    ['--alpha', '0', '--alpha', '0.7', '--alpha', 'anneal', 'table.csv']
    """
    spelled: list[str] = []
    for argument in arguments:
        is_alpha = argument == "anneal" or argument.removeprefix("-").replace(".", "", 1).isdigit()
        if is_alpha and spelled[-2:-1] == ["--alpha"]:
            spelled.append("--alpha")
        spelled.append(argument)
    return spelled
