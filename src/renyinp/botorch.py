"""A trained model as a BoTorch surrogate. This module needs the extra `renyinp[botorch]`."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from renyinp.applied import refusals
from renyinp.applied.inputs.observations.arrays import read_arrays
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.applied.jobs.expert import Claim
from renyinp.applied.jobs.panel import Route, bounded, least_values
from renyinp.applied.models import base
from renyinp.applied.models.files import any_model
from renyinp.errors import InputError
from renyinp.method.streams import full_precision, in_default_modes

try:
    from botorch.acquisition.objective import PosteriorTransform
    from botorch.models.model import Model
    from botorch.posteriors import GPyTorchPosterior, Posterior
    from botorch.sampling import MCSampler
    from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("this needs BoTorch: pip install 'renyinp[botorch]'") from error

__all__ = ["Surrogate"]


class _Posterior(GPyTorchPosterior):
    @property
    def variance(self) -> Tensor:
        """The exact variance. GPyTorch's is never below 1e-10, which is wide for an output in small units."""
        diagonal = self.distribution.lazy_covariance_matrix.diagonal(dim1=-2, dim2=-1)
        # The outputs of `from_independent_mvns` stand one after another.
        return diagonal.unflatten(-1, (-1, self.mean.shape[-2])).mT


class _Fantasising(Model):
    """A model that can be told further values, as the knowledge gradient needs."""

    def condition_on_observations(self, X: Tensor, Y: Tensor, noise: Tensor | None = None, **_: Any) -> "_Told":
        """The model given `Y` at `X`. `Y` may have further batch axes in front, with a model for each.

        `noise` has the variance of each value's error, which is added to the model's own.
        """
        if Y.shape[-2:] != (X.shape[-2], self.num_outputs) or not (X.isfinite().all() and Y.isfinite().all()):
            raise InputError(f"Y must be batch × {X.shape[-2]} × {self.num_outputs}, and X and Y must be finite")
        return _Told(self, X, Y, _variances(noise, X, self.num_outputs))

    def fantasize(
        self,
        X: Tensor,
        sampler: MCSampler,
        observation_noise: Tensor | None = None,
        evaluation_mask: Tensor | None = None,
        **_: Any,
    ) -> "_Told":
        """A batch of models, each of which has been told one draw of every output at `X`."""
        if evaluation_mask is not None and not evaluation_mask.all():
            raise InputError("a surrogate fantasizes all its outputs; for an evaluation_mask, make a ModelList of them")
        if X.shape[-2]:
            Y = sampler(self.posterior(X, observation_noise=True if observation_noise is None else observation_noise))
        else:
            batch = torch.broadcast_shapes(self.batch_shape, X.shape[:-2])
            Y = X.new_empty(*sampler.sample_shape, *batch, 0, self.num_outputs)
        return self.condition_on_observations(X, Y, observation_noise)


class _Told(_Fantasising):
    """The Gaussian conditional of another model's joint posterior."""

    def __init__(self, model: Model, X: Tensor, Y: Tensor, noise: Tensor) -> None:
        super().__init__()
        self.model = model
        self.X = X
        self.Y = Y
        self.noise = noise

    @property
    def num_outputs(self) -> int:
        return self.model.num_outputs

    @property
    def batch_shape(self) -> torch.Size:
        return torch.broadcast_shapes(self.model.batch_shape, self.X.shape[:-2], self.Y.shape[:-2])

    @full_precision()
    def posterior(
        self,
        X: Tensor,
        output_indices: Sequence[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> Posterior:
        batch = torch.broadcast_shapes(self.X.shape[:-2], X.shape[:-2])
        both = torch.cat([part.expand(*batch, -1, -1) for part in (self.X, X)], -2)
        told = self.X.shape[-2]
        told_noise = torch.nn.functional.pad(self.noise, (0, 0, 0, X.shape[-2]))
        noise = _variances(observation_noise, X, self.num_outputs)
        outputs = []
        for at in output_indices or range(self.num_outputs):
            joint = self.model.posterior(both, [at], told_noise).distribution
            factor = joint.scale_tril
            surprise = self.Y[..., [at]] - joint.mean[..., :told, None]
            whitened = torch.linalg.solve_triangular(factor[..., :told, :told], surprise, upper=False)
            mean = joint.mean[..., told:] + (factor[..., told:, :told] @ whitened)[..., 0]
            outputs.append(_normal(mean, factor[..., told:, told:], noise[..., at]))
        return _posterior_of(outputs, X, posterior_transform)


def _variances(noise: Tensor | bool | None, X: Tensor, outputs: int) -> Tensor:
    """A caller's noise, as batch × q × outputs."""
    zeros = X.new_zeros(X.shape[-2], outputs)
    if not isinstance(noise, Tensor):
        return zeros
    if not (noise.isfinite() & (noise >= 0)).all():
        raise InputError("a noise is a variance, so it must be finite and at least 0")
    return zeros + noise


def _normal(mean: Tensor, factor: Tensor, noise: Tensor) -> MultivariateNormal:
    """A normal distribution whose covariance is `factor` times its transpose, plus `noise` on the diagonal."""
    mean, noise = torch.broadcast_tensors(mean, noise)
    return MultivariateNormal(mean, factor @ factor.mT + noise.diag_embed())


def _posterior_of(outputs: list[MultivariateNormal], X: Tensor, transform: PosteriorTransform | None) -> Posterior:
    posterior = _Posterior(MultitaskMultivariateNormal.from_independent_mvns(outputs) if outputs[1:] else outputs[0])
    if transform is None:
        return posterior
    transformed = transform(posterior=posterior, X=X)
    is_scalar = type(transformed) is GPyTorchPosterior and transformed.mean.shape[-1] == 1
    return _Posterior(transformed.distribution) if is_scalar else transformed


class Surrogate(_Fantasising):
    """Any model's belief about one function, given the points `train_X` and `train_Y` of it, which may be none.

    The posterior is a Gaussian with the model's own mean and std at each point, and is differentiable in X.
    It describes a new observation, so it always holds the model's own noise, and a tensor of `observation_noise`
    adds to that. Two candidates are correlated as the model has them.
    X is in the user's units, with a date as its Unix time, a duration in seconds, and a category as its level's
    place, from 0, in alphabetical order. `model` may also be a fitted `NeuralProcessRegressor`.
    """

    @in_default_modes
    def __init__(
        self,
        model: base.Model | str | PathLike[str],
        train_X: ArrayLike,
        train_Y: ArrayLike,
        seed: int = 0,
        keep_outliers: bool = False,
    ) -> None:
        super().__init__()
        trained = any_model(getattr(model, "model_", model), "auto")
        schema = trained.array_schema
        self.kinds = schema.inputs
        refusals.refuse(refusals.subjects_of_kinds([output.kind for output in schema.outputs]), {"a surrogate": True})
        if isinstance(train_X, Tensor):
            # A tensor holds dates, durations and levels as the numbers that the model reads.
            self._check(train_X.reshape(-1, len(schema.x)) if train_X.dim() == 1 else train_X)
            schema = schema.replace(kinds=())
        observations, _ = read_arrays(train_X, train_Y, [], schema, Spelling(remembered=trained.habits))
        if schema.align == "start" and not len(observations.x):
            raise InputError("this model measures time from a series' first row, so it needs at least one point")
        observations = trained.screening(keep_outliers).screened(observations)
        panel = trained.panel_for(observations)
        expert = panel.experts[-1]
        known = Split(0, observations.known, observations.known)
        panel.warn(observations, [Route(expert, [Claim(known)], [0])])
        self.belief_at = expert.differentiable(observations, seed)
        self.units = expert.units
        ends = panel.ends(expert, least_values(observations, [known]))
        self.warp = None if ends is None else bounded(expert.units, ends[:, 0])
        self.origin = torch.eye(len(schema.x), dtype=torch.float64)[schema.along] * observations.origins[0]
        self._outputs = observations.y.shape[1]

    @property
    def num_outputs(self) -> int:
        return self._outputs

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    @full_precision()
    def posterior(
        self,
        X: Tensor,
        output_indices: Sequence[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> Posterior:
        """The joint distribution of each batch of `q` candidates in X, which is `batch × q × d`."""
        self._check(X)
        x = X.cpu().double().reshape(-1, *X.shape[-2:]) - self.origin
        likelihood, correlation_root = self.belief_at(x)
        marginal = self.units.predictive(likelihood, x.flatten(0, 1), self.warp)
        mean, std = (part.view(*x.shape[:2], -1).mT for part in (marginal.mean, marginal.std))
        mean, factor = (part.view(*X.shape[:-2], *part.shape[1:]) for part in (mean, std[..., None] * correlation_root))
        noise = _variances(observation_noise, X, self.num_outputs)
        outputs = [
            _normal(mean[..., at, :].to(X), factor[..., at, :, :].to(X), noise[..., at].to(X))
            for at in output_indices or range(self.num_outputs)
        ]
        return _posterior_of(outputs, X, posterior_transform)

    def _check(self, X: Tensor) -> None:
        inputs = self.kinds
        if X.dim() < 2 or X.shape[-1] != len(inputs):
            raise InputError(f"X must have the shape batch × q × {len(inputs)}, not {tuple(X.shape)}")
        for column, values in zip(inputs, X.detach().cpu().unbind(-1), strict=True):
            if column.levels and not torch.isin(values, torch.arange(len(column.levels))).all():
                raise InputError(
                    f"a category must be the place, from 0, of one of its levels: {', '.join(column.levels)}"
                )
