"""What every Gaussian process here shares: correlations, conditioning, intervals, and one loop that fits them."""
