"""The networks for related series, and the pooled Gaussian process inside them."""
