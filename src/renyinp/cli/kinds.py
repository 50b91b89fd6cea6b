"""Options of the form [COL=]VALUE."""

from renyinp.errors import InputError


def by_name(option: str, values: list[str], outputs: list[str]) -> dict[str, str]:
    """The name may be left out where there is one output.

    >>> by_name("--kind", ["count"], ["fits"]), by_name("--kind", ["age=ordinal:<=5,>5"], ["fits", "age"])
    ({'fits': 'count'}, {'age': 'ordinal:<=5,>5'})
    """
    found: dict[str, str] = {}
    for given in values:
        # A name may hold an equals sign, and so may a level.
        name = next((each for each in outputs if given.startswith(f"{each}=")), given.partition("=")[0])
        name, value = (name, given[len(name) + 1 :]) if "=" in given else ("", given)
        if not name and len(outputs) != 1:
            raise InputError(f"say which output it is about, as in {option} COL={given}")
        if found.setdefault(name or outputs[0], value) != value:
            raise InputError(f"{option} was given twice for {name or outputs[0]!r}")
    return found


def goals_in(values: list[str]) -> str | dict[str, str]:
    """
    >>> goals_in(["max"]), goals_in(["yield=max", "cost=min"])
    ('max', {'yield': 'max', 'cost': 'min'})
    """
    if len(set(values)) == 1 and "=" not in values[0]:
        return values[0]
    return by_name("--goal", values, [])
