"""Training and scoring runs: their settings, data sets, stacks, optimisers and folders."""
