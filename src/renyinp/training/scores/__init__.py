"""Scores of predictions. `metrics` defines them, `test_tasks` scores a model, and `paired` compares two."""

from renyinp.training.scores.crps import crps
from renyinp.training.scores.metrics import Scores, TaskScores, score_tasks, summarise

__all__ = ["Scores", "TaskScores", "crps", "score_tasks", "summarise"]
