"""The training objectives. Importing this package registers their names."""

from renyinp.objectives import marginal, paper
from renyinp.objectives.bound import renyi_bound
from renyinp.objectives.objective import Objective

__all__ = ["Objective", "marginal", "paper", "renyi_bound"]
