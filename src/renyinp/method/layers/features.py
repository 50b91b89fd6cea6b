"""How a point enters a network."""

import torch
from jaxtyping import Float
from torch import Tensor

from renyinp.method.tasks import Points


def feature_width(inputs: int, outputs: int) -> int:
    return inputs + (outputs if outputs == 1 else 2 * outputs)


def features(points: Points) -> Float[Tensor, "tasks points features"]:
    """A point's input to a network: x, y and, with several outputs, a flag for each one that is missing.

    The flags are all 0 on complete data, where the network is then exactly the paper's.
    """
    x, y, mask = points.cleaned()
    return torch.cat([x, y] if y.shape[-1] == 1 else [x, y, (~mask).to(y.dtype)], -1)
