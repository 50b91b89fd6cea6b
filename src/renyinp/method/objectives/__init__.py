"""The training objectives. Importing this package registers their names."""

from renyinp.method.bound import renyi_bound
from renyinp.method.objectives import marginal, paper
from renyinp.method.objectives.objective import Objective

__all__ = ["Objective", "marginal", "paper", "renyi_bound"]
