"""Training a neural process on a table's regular series, to forecast them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from renyinp.applied.forecasts.filters.network import Forecaster
from renyinp.applied.forecasts.fit.blending import learned_blend
from renyinp.applied.forecasts.process.layout import Layout
from renyinp.applied.forecasts.process.lgp import LatentGP
from renyinp.applied.forecasts.process.process import Blend, RelatedProcess
from renyinp.applied.forecasts.process.windows import Windows
from renyinp.applied.inputs.observations.links import links_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.timelines import Timeline, regular_series
from renyinp.applied.jobs.expected import expected_values
from renyinp.errors import notify
from renyinp.training.loop import OnProgress, advance
from renyinp.training.run import Run
from renyinp.training.state import StackState

STEPS = 600
_TRAINING = {
    "batch_size": 8,
    "learning_rate": 4e-3,
    "optimiser": "soap",
    "warm_up": 0.03,
    "validations": 1,
    "validation_tasks": 1,
}
_LEAST_ROWS = 300
_MOST_ROWS = 1_000_000
_LONGEST_HORIZON = 1000
_HELD_OUT_TIME = 0.15
_HELD_OUT_SERIES = 0.1
_LEAST_SERIES = 20
"""The fewest series of which any is held out whole."""
_LAST_RATE = 2e-3
_LAST_STAGE = 0.4
"""The steps of the last stage, as a share of the first stage's."""


@dataclass(frozen=True)
class RelatedPlan:
    horizon: int
    steps: int
    seed: int
    earlier: RelatedProcess | None = None

    def fitted(
        self, observations: Observations, forecaster: Forecaster, on_progress: OnProgress | None
    ) -> RelatedProcess | None:
        """The process after both stages, or None if this table can't train any."""
        first = self.first_stage(observations, forecaster, on_progress)
        return first and self.finished(first, observations, on_progress)

    def first_stage(
        self, observations: Observations, forecaster: Forecaster, on_progress: OnProgress | None, origin: float = np.inf
    ) -> RelatedProcess | None:
        """A process trained without some held-out rows, and blended on those. They include all after the `origin`.

        Where there can be none, a notice says why.
        """
        if obstacle := self._obstacle(observations):
            return self._none_because(obstacle)
        rng = np.random.default_rng(abs(self.seed))
        observations, timelines = _to_learn_from(observations, rng)
        cuts = self._cuts([observations.axis[each.rows] for each in timelines], origin, rng)
        if sum(cuts) < _LEAST_ROWS:
            return self._none_because("a neural process needs about 400 rows on a regular step")
        layout = self.earlier.layout if self.earlier else Layout.of(observations, timelines, self.horizon)
        kept = [each.rows[:cut] for each, cut in zip(timelines, cuts, strict=True) if cut]
        training = Windows(layout, observations, kept)
        run = self._run(layout)
        start = self.earlier.network if self.earlier else None
        if (network := _trained(run, start, training, "Training the neural process", on_progress)) is None:
            return self._none_because("the neural process diverged in training")
        process = RelatedProcess(run, network, Blend())
        return replace(process, blend=learned_blend(process, forecaster, observations, timelines, cuts, rng))

    def finished(
        self, first: RelatedProcess, observations: Observations, on_progress: OnProgress | None
    ) -> RelatedProcess:
        """The first stage's process, trained further on all the rows."""
        observations, timelines = _to_learn_from(observations, np.random.default_rng(abs(self.seed)))
        steps = max(1, round(_LAST_STAGE * self.steps))
        training = first.run.training.replace(steps=steps, learning_rate=_LAST_RATE)
        run = first.run.replace(training=training, seed=first.run.seed + 1)
        all_rows = Windows(first.layout, observations, [each.rows for each in timelines])
        final = _trained(run, first.network, all_rows, "Finishing the neural process on all rows", on_progress)
        return replace(first, network=final or first.network)

    def _obstacle(self, observations: Observations) -> str | None:
        if self.horizon > _LONGEST_HORIZON:
            return f"a neural process learns a horizon of at most {_LONGEST_HORIZON:,} steps"
        if any(link.has_levels for link in links_of(observations)):
            return "a neural process needs outputs that are numbers"
        if not (np.fmax.reduce(observations.y) > np.fmin.reduce(observations.y)).all():
            return "a neural process needs outputs that vary"
        return None

    def _none_because(self, reason: str) -> RelatedProcess | None:
        notify(
            f"{reason}, so the forecasts are those of {'the earlier model' if self.earlier else 'the filters alone'}"
        )
        return None

    def _run(self, layout: Layout) -> Run:
        return Run(
            model=self.earlier.run.model if self.earlier else layout.model(),
            data=layout,
            objective=self.earlier.run.objective if self.earlier else {"name": "ml", "particles": 1},
            training=_TRAINING | {"steps": self.steps},
            seed=abs(self.seed),
        )

    def _cuts(self, times_by_series: Sequence[np.ndarray], origin: float, rng: np.random.Generator) -> list[int]:
        """How many rows of each series the first stage trains on: none, if it stands for new series."""
        cuts = []
        for times in times_by_series:
            is_held_out_whole = len(times_by_series) >= _LEAST_SERIES and rng.random() < _HELD_OUT_SERIES
            held_out = max(self.horizon, int(_HELD_OUT_TIME * len(times)))
            usual = max(len(times) // 2, len(times) - held_out)
            cuts.append(0 if is_held_out_whole else min(usual, int(times.searchsorted(origin, "right"))))
        return cuts


def _to_learn_from(observations: Observations, rng: np.random.Generator) -> tuple[Observations, list[Timeline]]:
    """The observations with real numbers as outputs, and the timelines that a process trains on."""
    if links := links_of(observations):
        observations, _ = expected_values(observations, links)
    return observations, _of_the_usual_step(regular_series(observations), rng)


def _of_the_usual_step(timelines: Sequence[Timeline], rng: np.random.Generator) -> list[Timeline]:
    """The timelines that have the commonest step, or a random share of those if they have too many rows."""
    rows: Counter[float] = Counter()
    for each in timelines:
        rows[each.lattice.step.length] += len(each.rows)
    if not rows:
        return []
    ((usual, count),) = rows.most_common(1)
    alike = [each for each in timelines if each.lattice.step.length == usual]
    kept = rng.permutation(len(alike))[: int(np.ceil(len(alike) * _MOST_ROWS / count))]
    return [alike[at] for at in np.sort(kept)]


def _trained(
    run: Run, start: LatentGP | None, windows: Windows, title: str, on_progress: OnProgress | None
) -> LatentGP | None:
    """The trained network, or None if it diverges. One held-out stretch is too poor a guide to stop early by."""

    def started(run: Run) -> LatentGP:
        network = run.build()
        assert isinstance(network, LatentGP)
        network.load_state_dict((start or network).state_dict())
        network.prior.levels.learn(*windows.labelled_levels())
        return network

    state = StackState([run], torch.device("cpu"), started)
    for progress in advance(state, lambda data, split: windows):
        if on_progress:
            on_progress(progress._replace(runs=(title,), validation_ll=np.nan))
    (track,) = state.tracks
    network = state.stack.network(0, state.best_weights[0]).requires_grad_(False)
    assert isinstance(network, LatentGP)
    return network if track.best_step else None
