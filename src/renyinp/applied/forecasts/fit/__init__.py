"""Learning to forecast from a user's own series."""
