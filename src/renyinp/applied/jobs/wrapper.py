"""The base of an expert that changes what another one reads or believes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.splits import Split
from renyinp.applied.jobs.expert import Claim, Differentiable, Expert
from renyinp.training.data.units import Units


@dataclass(frozen=True)
class Wrapper(Expert):
    """An expert that passes everything to an inner one, but for the `beliefs` that a subclass defines."""

    inner: Expert
    units: Units

    @property
    def needs_values(self) -> bool:  # type: ignore[override]
        return self.inner.needs_values

    @property
    def forecasts_new_series(self) -> bool:  # type: ignore[override]
        return self.inner.forecasts_new_series

    @property
    def travels(self) -> bool:  # type: ignore[override]
        return self.inner.travels

    @property
    def affordable_paths(self) -> int:  # type: ignore[override]
        return self.inner.affordable_paths

    def claims(self, observations: Observations, split: Split) -> Claim:
        return self.inner.claims(observations, split)

    def informed(self, observations: Observations, claims: Sequence[Claim]) -> Expert:
        return replace(self, inner=self.inner.informed(observations, claims))

    def takes_for_an_amount(self, output: int) -> bool:
        return self.inner.takes_for_an_amount(output)

    def warn_of_inputs(self, observations: Observations, claims: Sequence[Claim]) -> None:
        self.inner.warn_of_inputs(observations, claims)

    def warn_of_values(self, observations: Observations, claims: Sequence[Claim]) -> None:
        self.inner.warn_of_values(observations, claims)

    def differentiable(self, observations: Observations, seed: int) -> Differentiable:
        return self.inner.differentiable(observations, seed)
