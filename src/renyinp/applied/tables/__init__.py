"""Filling in a new series from related ones: the networks, their expert and their fit."""
