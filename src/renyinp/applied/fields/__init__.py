"""Fields: a Gaussian process that maps values over space or over an experiment's inputs, and its fit."""
