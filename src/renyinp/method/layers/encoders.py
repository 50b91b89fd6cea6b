"""Encoders of a set of points: to a summary for each query, or to a distribution over z."""

from jaxtyping import Float
from torch import Tensor, nn

from renyinp.method.distributions import Gaussian
from renyinp.method.layers.aggregation import bayesian_aggregate, masked_mean
from renyinp.method.layers.attention import Keys
from renyinp.method.layers.blocks import AttentiveBlock
from renyinp.method.layers.features import features
from renyinp.method.layers.heads import sigmoid_gaussian
from renyinp.method.layers.mlp import mlp
from renyinp.method.tasks import Points, Query


def _mean_through(last: nn.Module, hidden: Tensor, present: Tensor) -> Tensor:
    """The mean of a linear layer's outputs, computed as its output at the mean: once a task, and not once a point."""
    return last(masked_mean(hidden, present)) * present.any(-1, keepdim=True)


class MeanSummary(nn.Module):
    """The NP's deterministic path: MLP, mean, MLP. All queries share the one summary."""

    def __init__(self, feature_width: int, width: int, before: int, after: int) -> None:
        super().__init__()
        self.before = mlp(feature_width, width, width, before)
        self.after = mlp(width, width, width, after)
        self.first_layers = [self.before[0]]

    def forward(self, context: Points, query: Query) -> Float[Tensor, "tasks 1 width"]:
        hidden = self.before[:-1](features(context))
        return self.after(_mean_through(self.before[-1], hidden, context.present))[:, None]


class AttentiveSummary(nn.Module):
    """The ANP's deterministic path: each query attends, by x, to self-attended values (Kim et al. 2019)."""

    def __init__(
        self, inputs: int, feature_width: int, width: int, depths: tuple[int, int], heads: int, landmarks: int
    ) -> None:
        super().__init__()
        self.landmarks = landmarks
        self.value = mlp(feature_width, width, width, depths[0])
        self.position = mlp(inputs, width, width, depths[1])
        self.self_attention = AttentiveBlock(width, heads)
        self.cross_attention = AttentiveBlock(width, heads)
        self.first_layers = [self.value[0], self.position[0]]

    def forward(self, context: Points, query: Query) -> Float[Tensor, "tasks points width"]:
        keys = Keys.of(context, self.landmarks)
        value = self.value(features(context))
        value = self.self_attention(value, value, value, keys)
        return self.cross_attention(self.position(query.x), self.position(context.cleaned().x), value, keys)


class LatentEncoder(nn.Module):
    """Embeds each point alone, then pools a set of embeddings into a distribution over z.

    `embed` and `pool` are apart so that a prior and a posterior can share the embedding of the context.
    """

    def __init__(self, embedding: nn.Sequential) -> None:
        super().__init__()
        self.embedding = embedding
        self.first_layers = [embedding[0]]

    def embed(self, points: Points) -> Tensor:
        return self.embedding(features(points))

    def pool(self, embedded: Tensor, points: Points) -> Gaussian:
        raise NotImplementedError

    def forward(self, points: Points) -> Gaussian:
        return self.pool(self.embed(points), points)


class MeanLatent(LatentEncoder):
    """The NP's latent encoder: MLP, mean, MLP."""

    def __init__(self, feature_width: int, width: int, latent: int, before: int, after: int) -> None:
        super().__init__(mlp(feature_width, width, width, before))
        self.after = mlp(width, width, 2 * latent, after)

    def embed(self, points: Points) -> Tensor:
        return self.embedding[:-1](features(points))

    def pool(self, embedded: Tensor, points: Points) -> Gaussian:
        return sigmoid_gaussian(self.after(_mean_through(self.embedding[-1], embedded, points.present)))


class AttentiveLatent(MeanLatent):
    """The ANP's latent encoder: MLP, ReLU, self-attention, mean, MLP."""

    def __init__(
        self, feature_width: int, width: int, latent: int, depths: tuple[int, int], heads: int, landmarks: int
    ) -> None:
        super().__init__(feature_width, width, latent, *depths)
        self.landmarks = landmarks
        self.self_attention = AttentiveBlock(width, heads)

    def embed(self, points: Points) -> Tensor:
        return self.embedding(features(points)).relu()

    def pool(self, embedded: Tensor, points: Points) -> Gaussian:
        attended = self.self_attention(embedded, embedded, embedded, Keys.of(points, self.landmarks))
        return sigmoid_gaussian(self.after(masked_mean(attended, points.present)))


class BayesianLatent(LatentEncoder):
    """The BA-NP's latent encoder: each point gives a noisy observation of z, and pooling is the exact posterior."""

    def __init__(self, feature_width: int, width: int, latent: int, depth: int) -> None:
        super().__init__(mlp(feature_width, width, 2 * latent, depth))

    def pool(self, embedded: Tensor, points: Points) -> Gaussian:
        observed, log_variance = embedded.chunk(2, -1)
        return bayesian_aggregate(observed, log_variance, points.present)
