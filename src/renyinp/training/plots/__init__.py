"""Pictures of runs and of their predictions, in one style."""
