"""A model and its baselines, each as a function from a batch to a prediction of its queries, in the user's units."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from renyinp.data.units import Scale, Units
from renyinp.distributions import Gaussian, Likelihood, Predictive
from renyinp.distributions.conditional import Conditional
from renyinp.distributions.intervals import as_values
from renyinp.prediction.batches import Batch
from renyinp.prediction.predictor import Predictor
from renyinp.tasks import Points
from renyinp.trained.baseline import Baseline, baseline_units

Method = Callable[[Batch], Predictive]
MODEL, POOLED, OWN_GP, MEAN_CURVE = "model", "pooled GP", "GP per task", "mean curve"
CONSTANT_RATE = "constant rate"

_LENGTHS, _SIZES, _NOISES = (0.25, 0.5, 1, 2, 4), (0.25, 0.5, 1, 2), (0.03, 0.1, 0.3, 0.7)
_TYPICAL = (1, 0.7, 0.2)
"""The centre of a weak prior on the length, size and noise. It breaks the ties that one or two points leave."""


def methods(predictor: Predictor, baseline: Baseline, seed: int, particles: int | None = None) -> dict[str, Method]:
    """The baselines get the model's inputs, bounds and kinds of output, so that all are scored alike."""
    own = predictor.data.units
    units = baseline_units(own, baseline.y_scale.replace(bounds=own.y.bounds))

    def as_method(predict: Callable[[Points, Tensor], Likelihood], units: Units = units) -> Method:
        def standardised(batch: Batch) -> Likelihood:
            x = units.x.standardise(batch.query.x).where(batch.query.mask[..., None], 0)
            return predict(units.standardised(batch.context, batch.sides), x)

        return lambda batch: units.predictive(predictor.mixed(standardised, batch), batch.query.x)

    def standard_normal(_: Points, x: Tensor) -> Gaussian:
        zeros = x.new_zeros(1, *x.shape[:2], len(own.y.shift))
        return Gaussian(zeros, zeros + 1)

    def of_each_series(context: Points, x: Tensor) -> Gaussian:
        return own_gp(Gaussian(x.new_zeros(()), x.new_ones(())), as_values(context, len(own.y.shift)), x)

    found = {MODEL: lambda batch: predictor.predictive(batch, particles, seed), POOLED: as_method(baseline)}
    if not own.links:
        found[OWN_GP] = as_method(of_each_series)
    found[MEAN_CURVE] = as_method(lambda context, x: baseline(context.resized(0), x))
    if own.links:
        # The links and warps were fitted so that a standard normal latent value has the table's own frequencies.
        found[CONSTANT_RATE] = as_method(standard_normal, own)
    return found


def methods_without_a_pool(predictor: Predictor, x: Scale, y: Scale, seed: int) -> dict[str, Method]:
    """For a model that has no pooled GP. The GP of each series takes its units from the scored table's `x` and `y`."""
    population = Gaussian(*torch.tensor([y.shift, y.scale], dtype=torch.float64))
    return {
        MODEL: lambda batch: predictor.predictive(batch, None, seed),
        OWN_GP: lambda batch: Predictive(
            predictor.mixed(partial(on_scaled_inputs, partial(own_gp, population), x), batch)
        ),
    }


def on_scaled_inputs(predict: Callable[[Points, Tensor], Likelihood], scale: Scale, batch: Batch) -> Likelihood:
    context = batch.context._replace(x=scale.standardise(batch.context.x)).cleaned()
    return predict(context, scale.standardise(batch.query.x).where(batch.query.mask[..., None], 0))


def own_gp(population: Gaussian, context: Points, x: Tensor) -> Gaussian:
    """A Matérn-3/2 GP for each series and output, about a level of its own that is drawn from the population's.

    A few points can't fix its length, size and noise, so these are the likeliest of a grid.
    """
    y, mask = ((context.y - population.mean) / population.std).mT, context.mask.mT
    among, across = torch.cdist(context.x, context.x)[:, None], torch.cdist(x, context.x)[:, None]

    def kernel(distance: Tensor, length: Tensor, size: Tensor) -> Tensor:
        scaled = math.sqrt(3) * distance / length[..., None]
        return 1 + size[..., None].square() * (1 + scaled) * (-scaled).exp()

    def conditional(length: Tensor, size: Tensor, noise: Tensor) -> Conditional:
        return Conditional.of(kernel(among, length, size), noise.square(), y, mask)

    grid = torch.cartesian_prod(*(y.new_tensor(values) for values in (_LENGTHS, _SIZES, _NOISES)))
    log_prior = -(grid / y.new_tensor(_TYPICAL)).log().square().sum(-1) / 2
    evidence = torch.stack([conditional(*settings[:, None]).log_evidence for settings in grid], -1)
    length, size, noise = grid[(evidence + log_prior).argmax(-1)].split(1, -1)

    given = conditional(length, size, noise)
    reach = given.reach(kernel(across, length, size))
    variance = 1 + size.square() + noise.square() - reach.square().sum(-1)
    return Gaussian(given.shift(reach).mT[None], variance.sqrt().mT[None]).affine(*population)
