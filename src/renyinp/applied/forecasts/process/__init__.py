"""Forecasts by a neural process that has learned from all the series of a table, blended with the filters'."""
