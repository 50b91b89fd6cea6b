"""Forecasting series that have a regular step."""
