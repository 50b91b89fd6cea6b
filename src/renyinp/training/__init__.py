"""Training and scoring: everything between a model's definition and a finished run's folder.

A `Run` (in `run`) holds all the settings of one result. Runs that differ only in seed, α or data train together
as a `stack`. `trainer` groups and resumes them, `loop` and `step` train a stack, and `folder` saves it.
`data` has the sources of tasks, `scores` the metrics, and `plots` the pictures.
"""
