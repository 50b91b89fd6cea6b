"""The options that make no sense for some data or model, with what to do instead. The manual prints this table."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from renyinp.errors import InputError

SERIES = "series"
FIELDS = "fields or experiments"
UNTIMED = "fields with no --time, or experiments"
EXPERIMENT = "an experiment"
GRID = "a grid"
MAP = "a map"
SCATTERED = "scattered places"
CATEGORY = "a category"
GRADES = "grades"
DISCRETE = "counts or levels"
FITTED = "a fitted model"
FIT_TO_FIELDS = "a fit with --space, or with no --task"
FIT_TO_SERIES = "a fit with no --space"
FORECASTER = "the forecaster"
NO_FORECASTER = "a model with no forecaster"

NO_CAMPAIGN = "--goal learn, --horizon or maps"


class Refusal(NamedTuple):
    subject: str
    options: tuple[str, ...]
    advice: str


REFUSALS = (
    Refusal(SERIES, ("--like", "--resolution", "--covariates", "--mask"), "a map needs --space"),
    Refusal(FIELDS, ("--grid",), "give blank rows, --like or --resolution"),
    Refusal(
        FIELDS,
        ("--particles", "--context", "--explain", "--sold-out", "suggest --horizon", "suggest --series"),
        "leave it out",
    ),
    Refusal(UNTIMED, ("--horizon", "backtest"), "fields that follow one another need --time in place of --task"),
    Refusal(EXPERIMENT, ("--mask", "--resolution"), "a map needs --space; give the rows to predict"),
    Refusal(
        GRID, ("anomalies", "backtest", "--category", "--censored"), "give it as a table, as to_dataframe makes one"
    ),
    Refusal(MAP, ("--origin", "--total over time"), "leave out the later fields, or predict at the stations"),
    Refusal(SCATTERED, ("--total area",), "they have no cells; give --resolution or a grid, or ask for the mean"),
    Refusal(CATEGORY, ("--total", "--explain"), "its values can't be added up"),
    Refusal(
        NO_CAMPAIGN,
        ("--factors", "--require", "--front", "two goals", "no table"),
        "that needs a campaign of experiments, and --goal max or min",
    ),
    Refusal(
        CATEGORY,
        ("--above", "--below", "--require"),
        "it has no order, and its result has each level's probability already",
    ),
    Refusal(CATEGORY, ("--goal max", "--goal min"), "it has no greatest or least level"),
    Refusal(
        CATEGORY,
        ("backtest", "verify", "fit --horizon"),
        "it has no quantiles to test; score tests it, and predict takes --horizon",
    ),
    Refusal(CATEGORY, ("a surrogate",), "it has no mean, so use suggest"),
    Refusal(GRADES, ("--total",), "its values can't be added up"),
    Refusal(GRADES, ("verify",), "their quantiles are words; use backtest"),
    Refusal(DISCRETE, ("--no-noise",), "they are what is measured"),
    Refusal(FITTED, ("--kind", "--sold-out"), "it keeps those of its fit"),
    Refusal(FIT_TO_FIELDS, ("--horizon",), "a fit with --time can forecast as it is"),
    Refusal(FIT_TO_FIELDS, ("--exposure", "--align", "--from", "--sold-out", "--goal"), "those are for series"),
    Refusal(
        FIT_TO_FIELDS,
        ("--model", "--members", "--objective", "--alpha", "--particles", "--config"),
        "it trains no network",
    ),
    Refusal(FIT_TO_SERIES, ("--covariates",), "a map needs --space"),
    Refusal(FORECASTER, ("--exposure",), "fit without --horizon, and predict can still take --horizon"),
    Refusal(NO_FORECASTER, ("--holidays",), "use pretrained on series, or fit --horizon"),
)


def refuse(subjects: Collection[str], given: Mapping[str, object]) -> None:
    """Raise an error if an option is refused for one of the `subjects`. None, False and empty count as not given.

    >>> refuse([SERIES], {"--grid": 10, "--like": None, "--mask": "sea.nc"})
    Traceback (most recent call last):
    renyinp.errors.InputError: --mask is not for series; a map needs --space
    """
    for subject, options, advice in REFUSALS:
        for option in options:
            if subject in subjects and is_given(given.get(option)):
                raise InputError(f"{option} is not for {subject}; {advice}")


def subjects_of_kinds(kinds: Collection[str]) -> set[str]:
    """The subjects of refusals that outputs of these kinds are."""
    by_kind = {"real": [], "category": [DISCRETE, CATEGORY], "ordinal": [DISCRETE, GRADES]}
    return {subject for kind in kinds for subject in by_kind.get(kind, [DISCRETE])}


def is_given(value: object) -> bool:
    return value is not None and value is not False and not (isinstance(value, tuple | list | Mapping) and not value)
