"""Scores of predictions, for each task and over tasks."""

from renyinp.metrics.crps import crps
from renyinp.metrics.scores import Scores, TaskScores, score_tasks, summarise

__all__ = ["Scores", "TaskScores", "crps", "score_tasks", "summarise"]
