"""The jobs that only forecasts have: backtests and explanations."""
