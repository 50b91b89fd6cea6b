"""Campaigns of experiments: their factors, the choice of their next runs, and their part of a fit."""
