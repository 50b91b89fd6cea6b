"""Scoring models on held-out tasks."""
