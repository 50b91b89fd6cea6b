"""The steps that several fits share: settings, folds, units, bounds and checkpoints."""
