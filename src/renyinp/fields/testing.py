"""Hiding the values of new fields from a fitted model, to score it or to judge those values."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from scipy.stats import f

from renyinp.decisions.anomalies import SUSPECT, log_tail_probability
from renyinp.evaluation.baselines import MODEL
from renyinp.fields.correction import FOLDS
from renyinp.fields.kernel import FREEDOM
from renyinp.fields.kriging import drift_directions
from renyinp.fields.patches import WHOLE
from renyinp.fields.places import Places
from renyinp.fields.scores import Scorer, by_value, predictive_of
from renyinp.fields.situation import Situation
from renyinp.fields.survey import Values, known_rows
from renyinp.fields.trials import MOST_GIVEN, Dealer, Trial

_TRIALS, _SHUFFLES = 100, 3
_PARTS = 10


def tried_on(situation: Situation, seed: int, importance: bool) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The scores of each hidden value and, with `importance`, the rise in the CRPS when each input is shuffled."""
    model, survey, description = situation.model, situation.survey, situation.model.description
    directions, rng = drift_directions(survey.columns, description.scales.centre), np.random.default_rng(abs(seed))
    scores, rises, is_alone = [pd.DataFrame()], [], survey.has_values.sum() < FOLDS
    for at, name in enumerate(survey.columns.y):
        known, trials = _trials(situation, at, seed)
        scorer = Scorer(name, description.bounds[at], directions)
        for trial in trials:
            process = model.process_for(at, situation.known(known.fields[trial.hidden[0]]))
            given, asked = (
                (known.places.select(trial.given), known.values[trial.given]),
                known.places.select(trial.hidden),
            )
            is_new = ~process.climate.is_station(asked.position)
            scores.append(scorer.scores(known, trial, process.answer(*given, asked).particles, is_new, is_alone))
            own = scores[-1][scores[-1].method == MODEL]
            for shuffled, places in _shuffled(situation, known.places, asked, rng) if importance else ():
                crps = by_value(
                    predictive_of(process.answer(*given, places).particles, scorer.bounds), known.values[trial.hidden]
                )["crps"]
                rises.append(own[["output", "series"]].assign(input=shuffled, increase=crps - own.crps))
    if not rises:
        return pd.concat(scores), None
    by_series = pd.concat(rises).groupby(["output", "input", "series"], sort=False).increase.mean()
    found = by_series.groupby(["output", "input"], sort=False).agg(increase="mean", increase_se="sem")
    return pd.concat(scores), found.reset_index().assign(method=MODEL)


def _trials(situation: Situation, output: int, seed: int) -> tuple[Values, list[Trial]]:
    """A model of a single field predicts any new rows from its own."""
    survey, scales = situation.survey, situation.model.description.scales
    if len(situation.own_rows):
        own, every = (
            known_rows(each, output, survey.columns) for each in (situation.own_rows, np.vstack(situation.known(0)))
        )
        is_own = pd.DataFrame(np.vstack([own, every])).duplicated().to_numpy()[len(own) :]
        if not is_own.all():
            known = Values.of([np.vstack(situation.known(0))], output, survey.columns, scales)
            new = np.flatnonzero(~is_own)
            parts = np.array_split(new, 1 if len(own) <= MOST_GIVEN else -(-len(new) // 50))
            return known, [Trial(0, np.flatnonzero(is_own), part) for part in parts[:: -(-len(parts) // _TRIALS)]]
    known = Values.of(survey.blocks, output, survey.columns, scales)
    count = FOLDS * min(2 * _TRIALS // FOLDS, 2 * len(survey.blocks) - 1)
    trials = Dealer(survey, known, seed).trials(count) if len(known.values) else ()
    return known, [trial for trial in trials if trial.is_dense]


def _shuffled(
    situation: Situation, every: Places, asked: Places, rng: np.random.Generator
) -> Iterator[tuple[str, Places]]:
    """The two coordinates go together, and so do the levels of a category."""
    columns = situation.survey.columns
    owners = np.repeat(columns.x, [len(kind.levels) or 1 for kind in columns.kinds[columns.covariates]])
    for _ in range(_SHUFFLES):
        other = every.select(rng.integers(len(every.time), size=len(asked.time)))
        if columns.space:
            yield ", ".join(columns.space), asked._replace(position=other.position)
        for name in columns.x:
            yield (
                name,
                asked._replace(covariates=other.covariates.where(torch.from_numpy(owners == name), asked.covariates)),
            )


def left_out(situation: Situation, field: int, output: int, block: np.ndarray, seed: int) -> tuple[np.ndarray, float]:
    """For each row of a field's block, the value expected without it and its log tail probability; and the field's.

    A tenth of the places are left out at a time. Any that are suspect then leave every context, and it is done again.
    """
    model, columns, scale = situation.model, situation.survey.columns, 0.0
    rows, y = np.vstack([block, *situation.known(field)]), len(columns.inputs) + output
    rows = rows[:, [*range(len(columns.inputs)), y]]
    is_valid = np.isfinite(rows).all(1)
    distinct, which = np.unique(rows[is_valid], axis=0, return_inverse=True)
    places, values = model.description.scales.places(columns, distinct), torch.from_numpy(distinct[:, -1].copy())
    own = which.ravel()[: is_valid[: len(block)].sum()]
    part = np.full(len(distinct), -1)
    part[np.unique(own)] = np.random.default_rng(abs(seed)).permutation(len(np.unique(own))) % _PARTS
    expected, tails, is_suspect = np.zeros(len(distinct)), np.zeros(len(distinct)), np.zeros(len(distinct), bool)
    process = model.process_for(output, situation.known(field))
    for _ in range(3):
        for number in np.unique(part[part >= 0]):
            hidden, given = part == number, (part != number) & ~is_suspect
            answer = process.answer(places.select(given), values[given], places.select(hidden))
            predictive, truth = predictive_of(answer.particles, model.description.bounds[output]), values[hidden, None]
            scale = float(answer.scale.median())
            expected[hidden] = predictive.quantile(0.5)[:, 0]
            tails[hidden] = log_tail_probability(predictive, truth, torch.zeros_like(truth, dtype=torch.int8))[:, 0]
        if ((found := tails < np.log(SUSPECT)) == is_suspect).all():
            break
        is_suspect = found
    results = np.full((2, len(block)), np.nan)
    results[:, is_valid[: len(block)]] = expected[own], tails[own]
    # Under the Student-t process, the mean square of a field's whitened values has an F distribution.
    count = max(1, min(len(distinct), WHOLE))
    return results, float(f.logsf(((FREEDOM + count) * scale**2 - FREEDOM) / count, count, FREEDOM))
