"""The applications' results as text and as plots, and the files that they are written to."""
