"""How large a table may be. Each limit is well above real use, and is checked before the work that it bounds."""

from renyinp.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2000
MAX_CELLS = 100_000_000


def check_size(rows: int, columns: int, what: object) -> None:
    sizes = (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns"), (rows * columns, MAX_CELLS, "cells")
    for size, limit, noun in sizes:
        if size > limit:
            raise InputError(f"{what} is over the limit of {limit:,} {noun}")
