"""A Gaussian process over space, or over the inputs of an experiment."""
