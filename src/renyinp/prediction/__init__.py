"""From `Observations` and `Split`s to predictions. Every use of a model on a user's data goes this one way."""
