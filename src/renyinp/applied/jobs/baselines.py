"""The names under which a model and its baselines are scored."""

MODEL = "model"
POOLED = "pooled GP"
OWN_GP = "GP per task"
MEAN_CURVE = "mean curve"
CONSTANT_RATE = "constant rate"
KRIGING = "kriging"
PLAIN_MEAN = "plain mean"
