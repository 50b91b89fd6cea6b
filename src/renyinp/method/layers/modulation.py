"""A linear layer whose weights are scaled by a style vector (Karras et al. 2020)."""

from jaxtyping import Float
from torch import Tensor, nn


class ModulatedLinear(nn.Module):
    """Weight modulation (Karras et al. 2020): y_o = Σ_i W_oi s_i x_i / √(Σ_i W_oi² s_i²), s = linear(style)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.style = nn.Linear(width, width)
        self.shared = nn.Linear(width, width, bias=False)
        nn.init.ones_(self.style.bias)

    def forward(
        self,
        hidden: Float[Tensor, "#particles tasks points width"],
        style: Float[Tensor, "particles tasks width"],
    ) -> Float[Tensor, "particles tasks points width"]:
        scale = self.style(style)[:, :, None]
        norm = (scale.square() @ self.shared.weight.square().mT + 1e-8).rsqrt()
        return self.shared(hidden * scale) * norm
