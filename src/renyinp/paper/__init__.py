"""Reproducing the paper: its tables and figures, the runs behind them, and a verdict on each of its claims.

`tables` and `figures` declare the experiments, and `printed` has the paper's numbers. `runner` trains them at a
`budget`, and writes a `record` of each run. `ledger` and `study` turn records into means and verdicts, which
`reports` writes out. `speed` times training.
"""
