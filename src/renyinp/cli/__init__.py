"""The `renyinp` command. Nothing here imports torch until a command runs."""

import gc
import os
import sys
import warnings
from importlib import import_module

import typer

from renyinp import __version__
from renyinp.cli.console import say, show_warning
from renyinp.cli.parser import CommandsUnderHeadings, CommandWithNoLostOption, one_number_each, with_option_groups
from renyinp.errors import InputError, Notice

_COMMANDS = {
    "The paper's method": ("train", "evaluate", "plot", "inpaint", "diagnose", "compare", "tune"),
    "The paper's experiments": ("reproduce", "results", "bench"),
    "Your own data": ("demo", "fit", "summary", "predict", "backtest", "verify", "score", "anomalies", "suggest"),
}
"""The commands under each heading of `--help`. A command is the function `command` in the module of its name."""

app = typer.Typer(
    cls=CommandsUnderHeadings, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for heading, names in _COMMANDS.items():
    for name in names:
        command = with_option_groups(import_module(f"renyinp.cli.{name}").command)
        app.command(name, cls=CommandWithNoLostOption, rich_help_panel=heading)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"renyinp {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    """Rényi Neural Processes: learn from many related functions, and predict a new one with its uncertainty.

    For a command's options, run: renyinp COMMAND --help
    """


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status. A user's mistake is one line on stderr."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show_warning(set())
        try:
            return app(one_number_each(arguments or ["--help"]), "renyinp", standalone_mode=False) or 0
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
    # Importing torch makes very many lasting objects. Searching them for cycles would take a third of a short command.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    if status == 130:
        say("stopped; the same command again resumes, with at most 15 seconds of training lost")
    sys.exit(status)
