"""Spreadsheets, calendars and grids. All of them become `Observations`."""
