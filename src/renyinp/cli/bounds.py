"""Reading `--bounds`."""

from renyinp.errors import InputError


def bounds_by_output(bounds: list[str], outputs: list[str]) -> dict[str, tuple[float | None, float | None]]:
    """Bounds with no name are those of every output that has none of its own.

    >>> bounds_by_output(["0:", "share=0,1"], ["conc", "share"])
    {'conc': (0.0, None), 'share': (0.0, 1.0)}
    """
    named: dict[str, tuple[float | None, float | None]] = {}
    unnamed: dict[str, tuple[float | None, float | None]] = {}
    for given in bounds:
        name, _, ends = given.rpartition("=")
        try:
            low, high = (float(end) if end.strip() else None for end in ends.split(":" if ":" in ends else ","))
        except ValueError:
            raise InputError(f"bounds are written as 0:1, 0: or COL=0:100, not {given!r}") from None
        if not name and not outputs:
            raise InputError(f"without --y, bounds need their output, as in COL={ends}")
        chosen = named if name else unnamed
        for output in [name] if name else outputs:
            if chosen.setdefault(output, (low, high)) != (low, high):
                raise InputError(f"{output!r} was given two pairs of bounds; write both ends together, as in 0:1")
    return unnamed | named
