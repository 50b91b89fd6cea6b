"""Reading a user's arrays, spreadsheets and grids. All of them become `Observations`."""
