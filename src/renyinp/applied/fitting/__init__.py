"""The steps that several fits share: settings, held-out folds, units, bounds and checkpoints."""
