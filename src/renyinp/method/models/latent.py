"""The network behind the NP, the ANP and the BA-NP, which differ in their encoders."""

from collections.abc import Callable
from functools import partial

from torch import Tensor

from renyinp.method.distributions import Factors, Gaussian, NeuralProcess, Noise
from renyinp.method.layers.encoders import AttentiveSummary, LatentEncoder, MeanSummary
from renyinp.method.layers.flow import ConditionalFlow
from renyinp.method.layers.mlp import ParticleMLP
from renyinp.method.models.config import DecoderDepth, Depth, Floor, Sharpened, SizeOrZero, Width
from renyinp.method.tasks import Points, Query


class LatentConfig(Sharpened):
    """The settings shared by the models with one global latent variable."""

    width: Width = 128
    latent: Width = 128
    encoder_depth: Depth = 4
    decoder_depth: DecoderDepth = 3
    min_std: Floor = 0.1
    separate_posterior: bool = False
    """Give the posterior an encoder of its own (Table 6)."""
    flow_layers: SizeOrZero = 0
    """Reshape the prior by a conditional normalising flow of this many coupling layers (§3.4)."""


class LatentProcess(NeuralProcess):
    """Decodes each query from its x, a deterministic summary of the context (if any), and one global z."""

    has_posterior = True

    def __init__(
        self,
        config: LatentConfig,
        inputs: int,
        outputs: int,
        *,
        make_encoder: Callable[[], LatentEncoder],
        summary: MeanSummary | AttentiveSummary | None,
        head: Callable[[Tensor, float], Gaussian],
        scores_context: bool,
    ) -> None:
        super().__init__()
        self.noise = Noise(config.latent)
        self.gaussian_factors = not config.flow_layers
        self.scores_context = scores_context
        self.head = head
        self.min_std = config.min_std
        self.summary = summary
        self.encoder = make_encoder()
        point_width = inputs + (0 if summary is None else config.width)
        self.decoder = ParticleMLP(point_width, config.latent, config.width, 2 * outputs, config.decoder_depth)
        # Options come last, so that a run with one starts from the same weights as the run without.
        self.posterior_encoder = make_encoder() if config.separate_posterior else None
        self.flow = ConditionalFlow(config.latent, config.width, config.flow_layers) if config.flow_layers else None
        encoders = [each for each in (self.encoder, summary, self.posterior_encoder) if each is not None]
        config.sharpen([self.decoder.first], inputs, first_column=point_width - inputs)
        config.sharpen([layer for each in encoders for layer in each.first_layers], inputs)

    def factors(self, context: Points, query: Query, guide: Points | None) -> Factors:
        prior, posterior = self._latents(context, guide)
        decode = partial(self._decode, query.x, None if self.summary is None else self.summary(context, query))
        return Factors(prior if self.flow is None else self.flow(prior), posterior, decode)

    def _latents(self, context: Points, guide: Points | None) -> tuple[Gaussian, Gaussian | None]:
        if guide is None:
            return self.encoder(context), None
        both = context.join(guide)
        if self.posterior_encoder is not None:
            return self.encoder(context), self.posterior_encoder(both)
        embedded = self.encoder.embed(both)
        return self.encoder.pool(embedded[:, : context.slots], context), self.encoder.pool(embedded, both)

    def _decode(self, x: Tensor, summary: Tensor | None, z: Tensor) -> Gaussian:
        return self.head(self.decoder(x, z[:, :, None], summary), self.min_std)
