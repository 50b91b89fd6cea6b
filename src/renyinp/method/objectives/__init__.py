"""The training objectives. Importing this package registers their names.

`objective` has the loss that they share, `paper` the paper's five, `marginal` the one that `fit` uses, and `dreg`
the doubly reparameterised gradients.
"""

from renyinp.method.bound import renyi_bound
from renyinp.method.objectives import marginal, paper
from renyinp.method.objectives.objective import Objective

__all__ = ["Objective", "marginal", "paper", "renyi_bound"]
