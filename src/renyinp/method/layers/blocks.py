"""The attention blocks of the ANP, the TNP and the VNP."""

from jaxtyping import Float
from torch import Tensor, nn

from renyinp.method.layers.attention import Attention, Keys
from renyinp.method.layers.mlp import mlp


class AttentiveBlock(nn.Module):
    """The ANP's attention block: h = LN(q + attention) for the projected query q, then LN(h + ReLU(linear h))."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention = Attention(width, heads, bias=False, scale=width**-0.5)
        self.output = nn.Linear(width, width)
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)

    def forward(self, query: Tensor, key: Tensor, value: Tensor, keys: Keys) -> Tensor:
        """Attend from each query to the real points among the keys. All three are [tasks, points, width]."""
        projected = self.attention.query(query)
        hidden = self.first_norm(projected + self.attention(projected, key, value, keys))
        return self.second_norm(hidden + self.output(hidden).relu())


class _TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int, feed_forward: int) -> None:
        super().__init__()
        self.attention = Attention(width, heads)
        self.output = nn.Linear(width, width)
        self.feed_forward = mlp(width, feed_forward, width, 2)
        self.first_norm = nn.LayerNorm(width)
        self.second_norm = nn.LayerNorm(width)
        # The initialisation of torch's own layer, whose three projections are one Xavier matrix.
        for projection in (self.attention.query, self.attention.key, self.attention.value):
            nn.init.xavier_uniform_(projection.weight, gain=0.5**0.5)
            nn.init.zeros_(projection.bias)
        nn.init.zeros_(self.output.bias)

    def _attend(self, tokens: Tensor, context: Tensor, keys: Keys) -> Tensor:
        return self.output(self.attention(self.attention.query(tokens), context, context, keys))


class PostNormBlock(_TransformerBlock):
    """A transformer layer that normalises after each residual."""

    def forward(
        self,
        tokens: Float[Tensor, "tasks tokens width"],
        context: Float[Tensor, "tasks points width"],
        keys: Keys,
    ) -> Float[Tensor, "tasks tokens width"]:
        """Update each token from the real points of the context."""
        tokens = self.first_norm(tokens + self._attend(tokens, context, keys))
        return self.second_norm(tokens + self.feed_forward(tokens))


class PreNormBlock(_TransformerBlock):
    """A transformer layer that normalises the input of each residual branch."""

    def forward(
        self,
        tokens: Float[Tensor, "tasks tokens width"],
        context: Float[Tensor, "tasks points width"],
        keys: Keys,
    ) -> Float[Tensor, "tasks tokens width"]:
        """Update each token from the real points of the context."""
        tokens = tokens + self._attend(self.first_norm(tokens), self.first_norm(context), keys)
        return tokens + self.feed_forward(self.second_norm(tokens))
