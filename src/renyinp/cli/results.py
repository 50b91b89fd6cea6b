from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from renyinp.cli import options
from renyinp.errors import InputError
from renyinp.training.atomic import check_output_file, write_text


def command(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Folders of records, or outputs of reproduce or train.")
    ],
    out: Annotated[Path | None, Option(metavar="FILE", help="The Markdown file to write. Default: stdout.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="A picture of the differences between objectives.")
    ] = None,
    runs: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file for the list of runs. Default: on the page.")
    ] = None,
    data_dir: options.DataDir = None,
    device: options.Device = "auto",
    plugin: options.Plugins = None,
) -> None:
    """Report which of the paper's claims held in your runs.

    Writes one Markdown page from the records of finished runs, which may come from several machines.
    """
    from renyinp.api.results import results_page

    if out and out.suffix.lower() not in ("", ".md", ".markdown", ".txt"):
        raise InputError(f"the page is Markdown, so it can't be written as {out.suffix}; use .md")
    if runs and runs.suffix.lower() != ".csv":
        raise InputError(f"the list of runs is CSV, so it can't be written to {runs.name}; use .csv")
    outputs = [path for path in (out, plot, runs) if path]
    for at, path in enumerate(outputs):
        check_output_file(path, *outputs[:at])
    page = results_page(folders, plot, device, data_dir, out.parent if out else Path(), runs)
    if out is None:
        print(page, end="")
    else:
        write_text(out, page)
