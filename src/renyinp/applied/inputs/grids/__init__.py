"""Tables and grids of fields as observations, and maps back in the user's terms."""
