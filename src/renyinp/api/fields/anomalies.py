"""`anomalies` for fields: the stations whose values their neighbours contradict."""

from pathlib import Path

import numpy as np

from renyinp.api.fields.opening import Question
from renyinp.decisions.anomalies import SUSPECT, Tails, of_the_least
from renyinp.errors import InputError
from renyinp.fields.covariates import Covariates
from renyinp.fields.maps import Column
from renyinp.fields.netcdf import is_gridded
from renyinp.fields.tables import TableSurvey
from renyinp.fields.testing import left_out
from renyinp.observations.tables import Names
from renyinp.report.maps import EXCESS, MAX_ROWS, Picture, draw_fields, shown_fields
from renyinp.training.loop import counting


class FieldJudge:
    def __init__(self, question: Question, covariates: Covariates) -> None:
        if is_gridded(question.data):
            raise InputError("anomalies ranks the rows of a table, so give the grid as one, as to_dataframe makes it")
        self.situation, opened = question.opened(covariates)
        assert isinstance(opened, TableSurvey)
        self.parsed, self.rows, self.blocks, self.question = opened.parsed, opened.rows, opened.survey.blocks, question

    def tails(self) -> tuple[Tails, np.ndarray]:
        """Those of the values, and of each series by its worst row, or its worst field as a whole."""
        observations, counter = self.parsed.observations, counting("anomalies", self.question.on_progress)
        tails = Tails(*np.full((2, *observations.y.shape), np.nan))
        as_a_whole = np.zeros(len(observations.names))
        for field, rows in enumerate(self.rows):
            if counter:
                counter(field, len(self.rows))
            for at in range(observations.y.shape[1]):
                found, own = left_out(self.situation, field, at, self.blocks[field], self.question.seed)
                tails.expected[rows, at], tails.log_probabilities[rows, at] = found
                np.minimum.at(as_a_whole, observations.series[rows[0]], own)
        least, of_rows = np.full(len(observations.names), np.nan), tails.of_rows
        np.fmin.at(least, observations.series, of_rows)
        return tails, of_the_least(np.minimum(of_the_least(least, observations.known_counts), as_a_whole), 2)

    def draw(self, path: Path, scratch: Path, tails: Tails, series: Names) -> None:
        survey, of_rows = self.situation.survey, np.nan_to_num(tails.of_rows)
        worst = np.argsort([of_rows[rows].min() for rows in self.rows])[: max(1, MAX_ROWS // len(survey.columns.y))]
        pictures = []
        for field in shown_fields(self.situation, series) if series else worst:
            rows, x = self.rows[field], survey.blocks[field][:, : survey.columns.covariates.stop]
            given = self.parsed.observations.y[rows]
            found = np.hstack([tails.expected[rows], given - tails.expected[rows]]).T
            pictures.append(Picture(field, x, found, x[of_rows[rows] < np.log(SUSPECT)]))
        columns = [
            Column(at, "", name) for name in ("expected when left out", EXCESS) for at in range(len(survey.columns.y))
        ]
        draw_fields(path, scratch, self.situation, pictures, columns, f"rarer than {SUSPECT:g}")
