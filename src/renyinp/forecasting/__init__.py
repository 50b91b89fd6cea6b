"""Forecasts of series that lie on a regular step: a bank of smoothing filters, and a network that weighs them."""
