"""A trained model as a BoTorch surrogate. It needs the extra `renyinp[botorch]`."""

from collections.abc import Sequence
from os import PathLike

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.distributions import Gaussian, Predictive
from renyinp.errors import InputError
from renyinp.observations.arrays import read_arrays
from renyinp.prediction.particles import prior_particles
from renyinp.prediction.splits import Split
from renyinp.prediction.warnings import warn_about
from renyinp.spreadsheets.spelling import Spelling
from renyinp.tasks import Points, Query
from renyinp.trained import TrainedModel, as_model

try:
    from botorch.acquisition.objective import PosteriorTransform
    from botorch.models.model import Model
    from botorch.posteriors import GPyTorchPosterior, Posterior
    from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("this needs BoTorch: pip install 'renyinp[botorch]'") from error

__all__ = ["Surrogate"]


class _Posterior(GPyTorchPosterior):
    @property
    def variance(self) -> Tensor:
        """GPyTorch's own is never below 1e-10, which is a wide interval for an output in small units."""
        diagonal = self.distribution.lazy_covariance_matrix.diagonal(dim1=-2, dim2=-1)
        # The outputs of `from_independent_mvns` stand one after another.
        return diagonal.unflatten(-1, (-1, self.mean.shape[-2])).mT


class Surrogate(Model):
    """A model's belief about one new function, given the points `train_X` and `train_Y` of it, which may be none.

    The posterior is a Gaussian with the model's own mean and std at each point, and is differentiable in X.
    It describes a new observation, so it holds the noise whatever `observation_noise` says. Two candidates
    are correlated by as much as the model, told a high value at one, raises its mean at the other.
    X is in the user's units, with a date as its Unix time, a duration in seconds, and a category as its level's
    place, from 0, in alphabetical order. `model` may also be a fitted `NeuralProcessRegressor`.
    """

    def __init__(
        self,
        model: TrainedModel | str | PathLike[str],
        train_X: ArrayLike,
        train_Y: ArrayLike,
        seed: int = 0,
        keep_outliers: bool = False,
    ) -> None:
        super().__init__()
        self.trained, self.seed = as_model(getattr(model, "model_", model), "auto"), seed
        schema, predictor = self.trained.array_schema, self.trained.predictor
        if predictor.network.portable and len(schema.x) > 1:
            raise InputError("this model reads its further inputs only in forecasts, so it can't be a surrogate")
        if self.trained.run.data.links:
            raise InputError("a surrogate needs real outputs that are known exactly; for others, use renyinp.suggest")
        if isinstance(train_X, Tensor):
            # A tensor holds dates, durations and levels as the numbers that the model reads.
            self._check(train_X.reshape(-1, len(schema.x)) if train_X.dim() == 1 else train_X)
            schema = schema.replace(kinds=())
        observations, _ = read_arrays(train_X, train_Y, [], schema, Spelling(remembered=self.trained.details.habits))
        if schema.align == "start" and not len(observations.x):
            raise InputError("this model measures time from a series' first row, so it needs at least one point")
        observations = self.trained.screening(keep_outliers).screened(observations)
        warn_about(predictor, observations)
        known = next(predictor.batches(observations, [Split(0, observations.known, observations.known[:0])]))
        if known.context.x.isnan().any():
            raise InputError("train_X must have no missing values")
        self.context, _ = predictor.standardised(known)
        self.origin = torch.eye(len(schema.x), dtype=torch.float64)[schema.along] * observations.origins[0]

    @property
    def num_outputs(self) -> int:
        return self.context.y.shape[-1]

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def posterior(
        self,
        X: Tensor,
        output_indices: Sequence[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> Posterior:
        """The joint distribution of each batch of `q` candidates in X, which is `batch × q × d`."""
        self._check(X)
        x = self.trained.run.data.units.x.standardise(X.cpu().reshape(-1, *X.shape[-2:]) - self.origin)
        marginal = self.trained.run.data.units.y.predictive(self._given(self.context, x.flatten(0, 1)[None]).particles)
        mean, std = (part.view(*x.shape[:2], -1).mT for part in (marginal.mean, marginal.std))
        factor = std[..., None] * self._correlation_factor(x)
        outputs = [
            MultivariateNormal(
                mean[:, at].reshape(X.shape[:-1]).to(X), (factor @ factor.mT)[:, at].reshape(*X.shape[:-1], -1).to(X)
            )
            for at in output_indices or range(self.num_outputs)
        ]
        posterior = _Posterior(
            MultitaskMultivariateNormal.from_independent_mvns(outputs) if outputs[1:] else outputs[0]
        )
        if posterior_transform is None:
            return posterior
        transformed = posterior_transform(posterior=posterior, X=X)
        is_scalar = type(transformed) is GPyTorchPosterior and transformed.mean.shape[-1] == 1
        return _Posterior(transformed.distribution) if is_scalar else transformed

    def _check(self, X: Tensor) -> None:
        inputs = self.trained.run.data.inputs
        if X.dim() < 2 or X.shape[-1] != len(inputs):
            raise InputError(f"X must have the shape batch × q × {len(inputs)}, not {tuple(X.shape)}")
        for column, values in zip(inputs, X.detach().cpu().unbind(-1), strict=True):
            if column.levels and not torch.isin(values, torch.arange(len(column.levels))).all():
                raise InputError(
                    f"a category must be the place, from 0, of one of its levels: {', '.join(column.levels)}"
                )

    def _given(self, context: Points, x: Tensor) -> Predictive:
        query = Query(x, torch.ones(x.shape[:2], dtype=torch.bool))
        return Predictive(prior_particles(self.trained.network, context, query, None, self.seed))

    def _correlation_factor(self, x: Tensor) -> Tensor:
        """A Cholesky factor, as [batch, outputs, q, q].

        For a Gaussian, column i is how far the means move when candidate i turns out one std high, with those
        before it at their means. The model is asked the same.
        """
        (batch, q), columns = x.shape[:2], []
        if q == 1:
            return x.new_ones(batch, self.num_outputs, 1, 1)
        known = self.context.map(lambda part: part.expand(batch, -1, -1))
        for at in range(q):
            here, belief = x[:, at : at + 1], self._given(known, x[:, at:])
            mean, std = Gaussian(belief.mean, belief.std).map(lambda part: part[:, :1].double())
            real = torch.ones_like(mean, dtype=torch.bool)
            moved = mean[:, :0]
            if at < q - 1:
                high, low = (
                    self._given(known.join(Points(here, mean + step, real)), x[:, at + 1 :]) for step in (std, -std)
                )
                moved = (high.mean - low.mean) / 2
            columns.append(torch.nn.functional.pad(torch.cat([std, moved], 1), (0, 0, at, 0)))
            known = known.join(Points(here, mean, real))
        return torch.nn.functional.normalize(torch.stack(columns, -1).transpose(1, 2), dim=-1)
