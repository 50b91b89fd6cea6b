"""The applications: a user's tables and grids, as forecasts, maps and decisions."""
