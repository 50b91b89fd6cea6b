"""The units of a survey's outputs: their links, their floors, and the warp under which they are most like a field."""

import math

import numpy as np
import torch

from renyinp.applied.fields.expert.kriging import Kriging, drift_directions
from renyinp.applied.fields.expert.places import PlaceScales
from renyinp.applied.fitting.links import latent_values, with_standard_latents
from renyinp.applied.fitting.scales import Asinh, with_warps
from renyinp.applied.inputs.grids.survey import Survey
from renyinp.applied.inputs.observations.links import links_of
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.jobs.floors import rests_at_0
from renyinp.applied.models.fields import Extent
from renyinp.errors import notify
from renyinp.training.data.links import Link
from renyinp.training.data.units import Bounds, Scale, Units

_NEAR_0 = 2
"""An output whose least value lies more stds than this above 0 gains nothing from a floor there."""
_POINT_MASS = 0.02
"""The share of zeros from which they are a state of their own, as a dry day is, and so are read as a limit."""
_SKEWED = 1.5
_WIDTHS = (3, 1, 0.3, 0.1, 0.03, 0.01)
"""The widths of the warps that are tried, in stds. The last is nearly a logarithm."""
_FIELDS = 12
_VALUES_A_FIELD = 160
_LEAST_VALUES = 8
_LEAST_GAIN = 3.0
_LEAST_GAIN_A_VALUE = 0.03
"""The log evidence, in nats, that a warp must gain in all and for each value."""


def extent_of(values: np.ndarray) -> Extent:
    """The range and size of an output. The ends are rounded outwards, so that they reveal no field's values."""
    values = values[~np.isnan(values)]
    unit = 10.0 ** math.floor(math.log10(_spread(values)))
    return Extent(
        low=unit * math.floor(values.min() / unit),
        high=unit * math.ceil(values.max() / unit),
        size=float(np.sqrt(np.mean(values**2))),
        is_an_amount=bool(0 <= values.min() < _NEAR_0 * values.std()),
    )


def units_for(survey: Survey, scales: PlaceScales, bounds: tuple[Bounds, ...], extents: tuple[Extent, ...]) -> Units:
    measured = survey.observations.select(survey.measured)
    measured = measured.regrouped(np.zeros_like(measured.series), [""])
    links = links_of(measured)
    ends = list(bounds)
    for at, (name, output) in enumerate(zip(measured.schema.y, measured.schema.outputs, strict=True)):
        values = measured.y[~np.isnan(measured.y[:, at]), at]
        if output.kind == "real" and extents[at].is_an_amount and ends[at][0] in (None, 0):
            if ends[at][0] is None:
                notify(f"{name!r} has never been negative, so it stops at 0; if it can go lower, give --bounds below 0")
            if rests_at_0(values) and (values == 0).mean() >= _POINT_MASS:
                ends[at] = 0, ends[at][1]
                links = links or (Link(),) * len(ends)
    latents = latent_values(measured, links)
    scale = Scale(
        shift=np.nanmean(latents, 0).tolist(), scale=tuple(_spread(each[~np.isnan(each)]) for each in latents.T)
    )
    of_levels = [bool(output.levels) for output in measured.schema.outputs] + [True] * (latents.shape[1] - len(ends))
    scale = scale.replace(scale=np.where(of_levels, 1, scale.scale).tolist())
    if any(end is not None for own in ends for end in own):
        scale = scale.replace(bounds=ends + [(None, None)] * (latents.shape[1] - len(ends)))

    krigings = _Krigings(survey, scales)
    warps = [None if is_of_levels else krigings.best_warp(at, extents[at]) for at, is_of_levels in enumerate(of_levels)]
    # The warp of an amount goes on down to 0, where no value may have been seen.
    floors = [0 if warp and warp.centre == 0 else np.nan for warp in warps]
    units = Units(x=Scale.identity(1), y=with_warps(scale, np.vstack([latents, floors]), warps), links=links)
    return units.replace(y=with_standard_latents(units, _ends(units, measured))) if links and any(warps) else units


def _spread(values: np.ndarray) -> float:
    return float(values.std()) if np.ptp(values) > 0 else max(abs(float(values[0])), 1.0) * 1e-3


def _ends(units: Units, observations: Observations) -> torch.Tensor:
    parts = observations.x, observations.y, observations.sides_at(np.arange(len(observations.x)))
    return torch.cat(units.ends(*map(torch.from_numpy, parts)), -1)


class _Krigings:
    """Some of the fields, each of which judges a warp by the evidence of its own kriging (Box and Cox 1964)."""

    def __init__(self, survey: Survey, scales: PlaceScales) -> None:
        self.survey = survey
        self.scales = scales
        rng = np.random.default_rng(0)
        fields = rng.permutation(np.flatnonzero(survey.has_values))[:_FIELDS]
        self.rows = [rng.permutation(survey.measured_by_field[field]) for field in fields]

    def best_warp(self, output: int, extent: Extent) -> Asinh | None:
        observations = self.survey.observations
        every = observations.y[self.survey.measured, output]
        every = every[~np.isnan(every)]
        std = every.std()
        if not extent.is_an_amount and (std == 0 or np.mean((every - every.mean()) ** 3) < _SKEWED * std**3):
            return None
        centre = 0.0 if extent.is_an_amount else float(every.min())
        warps = [Asinh(centre, float(f"{share * std:.2g}")) for share in _WIDTHS]
        gains = np.zeros(len(warps))
        count = 0
        # Many equal values at the bottom, such as zeros or half a detection limit, would draw the width to 0.
        is_usable = (observations.y[:, output] > every.min()) & ~observations.is_censored[:, output]
        for rows in (each[is_usable[each]][:_VALUES_A_FIELD] for each in self.rows):
            if len(rows) >= _LEAST_VALUES:
                gains += self._gains(rows, torch.from_numpy(observations.y[rows, output]), warps)
                count += len(rows)
        return warps[gains.argmax()] if gains.max() > _LEAST_GAIN + _LEAST_GAIN_A_VALUE * count else None

    def _gains(self, rows: np.ndarray, values: torch.Tensor, warps: list[Asinh]) -> list[float]:
        columns = self.survey.columns
        places = self.scales.places(columns, self.survey.observations.x[rows])
        kriging = Kriging(places, drift_directions(columns, self.scales.centre))
        plain = kriging.log_evidence(values)
        gains = []
        for centre, width in warps:
            # Scaled to a geometric mean slope of 1, a warp leaves densities comparable.
            mean_stretch = (values - centre).hypot(values.new_tensor(width)).log().mean().exp()
            gains.append(kriging.log_evidence(((values - centre) / width).asinh() * mean_stretch) - plain)
        return gains
