"""A model of fields, asked about each of its stations as a series in time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from renyinp.applied.fields.expert.expert import FieldExpert
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Belief, Claim, Expert
from renyinp.training.data.units import Units


@dataclass(frozen=True)
class Stations(Expert):
    """An expert on stations. All of one run that stand at one origin are answered together, from all their contexts."""

    inner: FieldExpert
    runs: np.ndarray
    """Each station's run of fields."""
    run_names: list[str]
    affordable_paths = FieldExpert.affordable_paths

    @property
    def units(self) -> Units:  # type: ignore[override]
        return self.inner.units

    def takes_for_an_amount(self, output: int) -> bool:
        return self.inner.takes_for_an_amount(output)

    def claims(self, observations: Observations, split: Split) -> Claim:
        return self.inner.claims(observations, split)

    def beliefs(self, observations: Observations, claims: Sequence[Claim]) -> Iterator[Belief]:
        together = defaultdict(list)
        place_of_row = np.zeros(len(observations.x), int)
        for place, (split, _) in enumerate(claims):
            together[self.runs[split.series], split.origin].append(split)
            place_of_row[split.query] = place
        pooled = [
            Claim(
                Split(
                    run,
                    np.concatenate([each.context for each in splits]),
                    np.concatenate([each.query for each in splits]),
                )
            )
            for (run, _), splits in together.items()
        ]
        for belief in self.inner.beliefs(
            observations.regrouped(self.runs[observations.series], self.run_names), pooled
        ):
            belief.places = place_of_row[belief.rows]
            yield belief

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        self.inner.warn_of_inputs(observations, claims)
