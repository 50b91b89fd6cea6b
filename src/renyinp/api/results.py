"""`results`: what the records of finished runs say of the paper."""

from collections.abc import Sequence
from pathlib import Path

from renyinp.errors import InputError
from renyinp.paper.record import RECORDS_FOLDER, read_records
from renyinp.report.evidence import evidence


def results_page(folders: Sequence[Path]) -> str:
    """Markdown on the paper's claims, from folders of records or the output folders of `reproduce`."""
    homes = [folder / RECORDS_FOLDER if (folder / RECORDS_FOLDER).is_dir() else folder for folder in folders]
    for home in homes:
        if not any(home.glob("*.json")):
            raise InputError(f"{home} holds no records of runs")
    return evidence(read_records(homes))
