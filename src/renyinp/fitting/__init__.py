"""From a table's observations to a calibrated ensemble. `ensemble.fit_ensemble` takes the steps in order."""
