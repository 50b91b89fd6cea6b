"""What is asked only of forecasts: backtests and explanations."""
