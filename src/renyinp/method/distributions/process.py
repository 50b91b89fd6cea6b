"""The interface of every model."""

from itertools import islice

from jaxtyping import Float
from torch import Tensor, nn

from renyinp.method.distributions.noise import Noise
from renyinp.method.distributions.particles import Factors, Particles
from renyinp.method.tasks import Points, Query, Tasks

ROWS_AT_ONCE = 4096
PAIRS_AT_ONCE = 2**19
_GPU_SCALE = 8
"""How many times more rows a GPU predicts in one call: it has no small cache to stay in, and each call costs more."""


class NeuralProcess(nn.Module):
    """A pure function from data and noise to weighted particles.

    Override `forward`, or `factors` for a model with one latent level. Training calls either under
    `vmap` and captures it in a CUDA graph, so it must draw no random numbers, read no tensor's value
    in Python, and take its shapes from the shapes of its inputs alone.
    """

    noise: Noise = Noise(0)
    has_posterior: bool = False
    """Whether the model can draw z from a posterior q(z | C, T). If not, it reads none of its guide's values."""
    weighs_particles: bool = False
    """Whether, given a guide, the log-ratio weights draws from N(0, I) by the likelihood of the context."""
    gaussian_factors: bool = False
    """Whether `factors` gives a Gaussian prior and posterior, as doubly reparameterised gradients need."""
    scores_context: bool = False
    """Whether training scores the context as well as the targets."""
    independent_queries: bool = True
    """Whether a prediction at one point is independent of the other queries, so that a long query may be split."""
    autoregressive: bool = False
    """Whether, given a guide, each query is predicted from the guide's points before it, as the chain rule allows."""
    portable: bool = False
    """Whether the model takes any number of outputs, in any units, and in float64 too."""
    capturable: bool = True
    """Whether a CUDA graph may replay the model's training step."""
    scales_noise: bool = False
    """Whether the model widens its intervals for a series that is noisier than any in training."""
    reads_intervals: bool = False
    """Whether the context and the guide may hold intervals, as two channels for each output."""
    max_context: int | None = None
    """The most context points that a prediction reads, if cost grows quickly with them. More are thinned out."""
    usual_particles: int | None = None
    """How many particles a prediction draws, if the paper's 50 would cost too much."""

    @property
    def is_queried_at_the_context(self) -> bool:
        """Whether a query must start with the context, since training's did and the answers depend on that."""
        return self.scores_context and not self.independent_queries

    def forward(
        self,
        context: Points,
        query: Query,
        noise: Float[Tensor, "particles #tasks #points width"],
        guide: Points | None = None,
    ) -> Particles:
        """Draw from the posterior given the context and `guide` (the targets), or else from the prior."""
        return self.factors(context, query, guide).particles(noise)

    def factors(self, context: Points, query: Query, guide: Points | None) -> Factors:
        """The prior, the decoder and, given a guide, the posterior of a model with one latent level."""
        raise NotImplementedError(f"{type(self).__name__} defines neither forward nor factors")

    def settled_on(self, context: Points, noise: Tensor) -> "NeuralProcess":
        """The network to use along one sample path, whose contexts are this one plus the points drawn so far.

        `noise` is that of one particle, for whatever must stay the same along such a path.
        """
        return self

    def members(self) -> "list[NeuralProcess]":
        """The networks of an ensemble, or else this one alone. A sample path keeps to one of them."""
        return [self]

    def rows_at_once(self, context: int) -> int:
        """How many rows one call may predict from a context of that length, so that memory stays flat.

        A network with a limit on its context also holds a tensor of all pairs of rows and context points.
        """
        rows = min(ROWS_AT_ONCE, PAIRS_AT_ONCE // max(1, min(context, self.max_context or 1)))
        return rows * (_GPU_SCALE if any(weight.is_cuda for weight in islice(self.parameters(), 1)) else 1)

    def scored(self, tasks: Tasks) -> Points:
        """The points that training scores."""
        return tasks.context.join(tasks.target) if self.scores_context else tasks.target
