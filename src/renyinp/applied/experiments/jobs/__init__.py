"""Choosing an experiment's next runs, and measuring how soon they find the best."""
