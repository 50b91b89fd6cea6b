"""What the applications' Gaussian processes share: correlations, conditioning on intervals, and a fitting loop."""
