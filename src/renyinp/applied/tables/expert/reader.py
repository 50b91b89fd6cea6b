"""A network with the units of its data: which rows it reads, in which batches, and what it makes of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Draws
from renyinp.applied.tables.expert.batches import Batch, batches_of
from renyinp.applied.tables.expert.context import MAX_CONTEXT, chosen_rows
from renyinp.applied.tables.expert.missing_inputs import completions
from renyinp.applied.tables.expert.reference import ReferenceGP
from renyinp.errors import InputError, notify
from renyinp.method.distributions import Likelihood, NeuralProcess
from renyinp.method.distributions.mixture import joined
from renyinp.method.tasks import Points, Query
from renyinp.training.data import DataConfig
from renyinp.training.data.table import TableData
from renyinp.training.particles import prior_particles
from renyinp.training.paths import PathSampler


@dataclass(frozen=True)
class Reader:
    network: NeuralProcess
    data: DataConfig
    own_rows: Tensor | None = None
    """The inputs and then the outputs that a model of a single function reads for a series with no known rows."""
    reference: ReferenceGP | None = None
    varying_inputs: tuple[int, ...] = ()

    def batches(self, observations: Observations, splits: Sequence[Split]) -> Iterator[Batch]:
        """The splits in batches that the network can afford, each with the context rows that it reads."""
        self._check(observations, splits)
        if self.network.portable and self.data.shape[0] == 1:
            observations = observations.with_only_its_axis()
        observations, splits = self._with_own_rows(observations, splits)
        splits = self._without_incomplete_rows(observations, splits)
        limit = self.network.max_context
        too_long = np.array([split.series for split in splits if len(split.context) > (limit or MAX_CONTEXT)])
        if len(too_long) and limit is None:
            raise InputError(f"{observations.listed(too_long)}: over the limit of {MAX_CONTEXT:,} known rows")
        if len(too_long):
            notify(f"the known rows of {observations.listed(too_long)} were thinned to {limit}, evenly spread")

        def as_read(split: Split) -> Split:
            rows = split.context
            return split._replace(context=rows[chosen_rows(observations.x[rows], observations.y[rows], limit)])

        def capacity(context: int, queries: int) -> int:
            return self.network.rows_at_once(context) // (max(1, context, queries) * observations.y.shape[1])

        return batches_of(observations, [as_read(split) for split in splits], capacity)

    def particles(self, batch: Batch, particles: int | None = None, seed: int = 0) -> Likelihood:
        """The network's predictions for the batch, in its own units."""
        return self.mixed(lambda each: prior_particles(self.network, *self.standardised(each), particles, seed), batch)

    def paths(self, batch: Batch, draws: Draws, generator: torch.Generator) -> Tensor:
        """Sample paths in the network's units, as [paths, splits, queries, latents]."""
        units = self.data.units
        latents = len(units.y.shift) if units.links else batch.context.y.shape[-1]
        sampler = PathSampler(
            generator,
            trained_context=0 if draws.coarse else self.data.sizes.max_context,
            as_context=units.as_context if units.links or batch.sides is not None else None,
            noise=draws.noise,
        )
        paths = batch.query.x.new_empty(draws.paths, *batch.rows.shape, latents)
        # A path keeps to one guess at a missing input.
        guesses = self.completions(batch)
        for first, guess in enumerate(guesses[: draws.paths]):
            own = paths[first :: len(guesses)]
            own.copy_(sampler.sample(self.network, *self.standardised(guess), len(own)))
        return paths

    def mixed(self, predict: Callable[[Batch], Likelihood], batch: Batch) -> Likelihood:
        """The particles of `predict` under every guess at the batch's missing inputs."""
        parts = [predict(each) for each in self.completions(batch)]
        return joined(parts, -4) if len(parts) > 1 else parts[0]

    def completions(self, batch: Batch) -> list[Batch]:
        """The batch under each guess at its missing inputs, or alone if it has none."""
        has_gaps = batch.context.x.isnan().any() or batch.query.x.isnan().any()
        if has_gaps and isinstance(self.data, TableData):
            return completions(batch, self.data, self.varying_inputs, self.reference)
        return [batch]

    def standardised(self, batch: Batch) -> tuple[Points, Query]:
        units = self.data.units
        query = Query(units.x.standardise(batch.query.x).where(batch.query.mask[..., None], 0), batch.query.mask)
        return units.standardised(batch.context, batch.sides), query

    def _check(self, observations: Observations, splits: Sequence[Split]) -> None:
        if observations.sides is not None and not self.network.reads_intervals:
            output = int(observations.is_censored.any(0).argmax())
            where = observations.first_output(output, observations.is_censored[:, output])
            raise InputError(f"{where} as a limit, but this model takes only exact values; fit one to censored ones")
        if observations.schema.has_exposure and (blank := np.isnan(observations.x[:, -1])).any():
            lacking = np.array([split.series for split in splits if blank[split.query].any()])
            if len(lacking):
                name = observations.schema.x[-1]
                where = observations.listed(lacking)
                raise InputError(f"a count can't be predicted without its exposure, but {name!r} has blanks in {where}")

    def _with_own_rows(
        self, observations: Observations, splits: Sequence[Split]
    ) -> tuple[Observations, Sequence[Split]]:
        if self.own_rows is None:
            return observations, splits
        x, y = np.hsplit(self.own_rows.numpy(), [observations.x.shape[1]])
        own = len(observations.x) + np.arange(len(x))
        with_own = [split if len(split.context) else split._replace(context=own) for split in splits]
        return observations.with_rows(np.zeros(len(x), int), x, y), with_own

    def _without_incomplete_rows(self, observations: Observations, splits: Sequence[Split]) -> Sequence[Split]:
        """Drop the context rows that lack an input, if they are under half: a wrong guess would make outliers."""
        incomplete = np.any(np.isnan(observations.x), axis=1)
        if not incomplete.any():
            return splits
        return [
            split._replace(context=split.context[~incomplete[split.context]])
            if 2 * incomplete[split.context].sum() < len(split.context)
            else split
            for split in splits
        ]
