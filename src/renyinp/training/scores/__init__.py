"""Scores of predictions, for each task and over tasks."""

from renyinp.training.scores.crps import crps
from renyinp.training.scores.metrics import Scores, TaskScores, score_tasks, summarise

__all__ = ["Scores", "TaskScores", "crps", "score_tasks", "summarise"]
