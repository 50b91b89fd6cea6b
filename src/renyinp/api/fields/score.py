"""`score` for fields: the model beside kriging, on values that are hidden from both."""

from pathlib import Path

import pandas as pd

from renyinp.api.fields.opening import Question
from renyinp.errors import InputError, notify
from renyinp.fields.covariates import Covariates
from renyinp.fields.doubts import check_places
from renyinp.fields.fitting import digests_of
from renyinp.fields.scores import summary_by_places
from renyinp.fields.testing import tried_on
from renyinp.report.comparison import CONSTANT
from renyinp.report.scores import draw_field_comparison


def score_fields(question: Question, covariates: Covariates, importance: bool, plot: Path | None) -> pd.DataFrame:
    situation, _ = question.opened(covariates)
    survey, description = situation.survey, situation.model.description
    check_places(situation, situation.stations()[:, : survey.columns.covariates.stop])
    if set(digests_of(survey)) & set(description.digests):
        notify(
            "the model learned from some of these very values, so it will look too good; fit's own scores are fairer"
        )
    tried, shuffled = tried_on(situation, question.seed, importance)
    if tried.empty:
        raise InputError("no field has three or more values, so there is nothing to hide")
    if plot is not None:
        draw_field_comparison(plot, tried, survey.columns.y, shuffled)
    scores = pd.concat([summary_by_places(tried, survey.columns.y), shuffled], ignore_index=True)
    scores.attrs |= {CONSTANT: description.constant_outputs} if description.constant_outputs else {}
    return scores
