"""Fields over space, and experiments over several inputs: from scattered values to a map with its uncertainty."""
