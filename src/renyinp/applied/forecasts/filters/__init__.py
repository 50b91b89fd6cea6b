"""Exponential smoothing, for series on a regular step."""
