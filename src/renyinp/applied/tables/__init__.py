"""Filling in a new series from related ones."""
