"""Fitting a calibrated ensemble to a table of related series."""
