from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from renyinp.atomic import check_output_file, write_text


def command(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of records, or outputs of reproduce.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="The Markdown file to write. Default: stdout.")] = None,
) -> None:
    """Say which of the paper's claims held.

    Adds up the records of finished runs, from any number of machines.
    """
    from renyinp.api.results import results_page

    if out is not None:
        check_output_file(out)
    page = results_page(folders)
    if out is None:
        print(page, end="")
    else:
        write_text(out, page)
