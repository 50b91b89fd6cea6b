"""Reading fields, which are values over space, from tables and grids; and laying maps out as the user's own were."""
