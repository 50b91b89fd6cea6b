"""The paper's experiments as data, and the records of their runs."""
