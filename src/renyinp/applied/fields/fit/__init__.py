"""Fitting a model of fields to stations or grids."""
