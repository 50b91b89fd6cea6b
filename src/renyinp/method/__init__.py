"""Rényi Neural Processes (Wang, Zhao and Bonilla, ICML 2025). Equation and table numbers are that paper's.

- `bound`: the Rényi bound. Start here.
- `objectives`: the training losses, each a few lines over the bound.
- `models`: the neural processes, which are built from `layers`.
- `distributions`: the interface of a model, its particles and its predictive distribution.
- `tasks`, `records`, `streams`: batches of context and target points, typed settings and seeded random numbers.
"""
