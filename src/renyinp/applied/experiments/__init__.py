"""Choosing the next runs of an experiment."""
