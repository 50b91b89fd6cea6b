"""The stretches that calibration chooses, and where an ensemble applies them."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import narrow, noise_for

from renyinp import Run
from renyinp.applied.tables.fit.calibration import _log_stretches, _offsets
from renyinp.applied.tables.networks.ensemble import Ensemble
from renyinp.method.tasks import Points, Query


def stretches_for(series, spread_of):
    """Where the errors are Gaussian, with `spread_of(values)` times the predicted std."""
    rng, rows = np.random.default_rng(0), np.arange(series * 200)
    values = pd.DataFrame({"series": rows // 200, "is_forecast": rows % 2 > 0, "size_class": rows % 5, "weight": 1.0})
    errors = rng.normal(0, 1, len(rows)) * spread_of(values)
    shared, further = _log_stretches(values.assign(need=np.log(abs(errors) / 1.645)), rng)
    return np.exp(shared + further)


def test_gaps_forecasts_and_sizes_of_context_get_the_stretch_that_each_needs():
    found = stretches_for(
        200, lambda values: np.where(values.is_forecast, 1.6, np.where(values.size_class == 4, 0.3, 1))
    )
    np.testing.assert_allclose(found, [[1, 1, 1, 1, 0.3], [1.6] * 5], rtol=0.05)


def test_a_few_series_share_one_stretch():
    assert np.ptp(stretches_for(6, lambda values: np.where(values.is_forecast, 1.6, 1))) == 0


@pytest.mark.parametrize("members", [1, 2, 5])
def test_the_offsets_from_two_members_vary_as_much_as_all_the_members_do(members):
    means = torch.randn(members, 100_000, generator=torch.Generator().manual_seed(0))
    offsets = _offsets(means[0] - means[-1], members)
    torch.testing.assert_close(offsets.square().mean(), (means - means.mean(0)).square().mean(), atol=0.02, rtol=0)


def widening(y, x):
    """Of an ensemble that halves gaps and doubles forecasts, given values at −1, 0 and 1."""
    member = Run(model=narrow("gpnp"), data="rbf").build()
    plain, calibrated = Ensemble([member], 1).eval(), Ensemble([member], 1).eval()
    calibrated.gap_stretch.fill_(0.5)
    calibrated.forecast_stretch.fill_(2)
    known = torch.tensor([[[-1.0], [0.0], [1.0]]])
    context, query = (
        Points(known, torch.tensor(y).view(1, 3, 1), known == known),
        Query(torch.tensor([[[x]]]), torch.ones(1, 1) > 0),
    )
    before, after = (each(context, query, noise_for(member, 1, 1)).likelihood.std for each in (plain, calibrated))
    return (after / before).mean().item()


def test_a_query_is_stretched_by_its_kind_but_never_narrowed_where_it_is_unfamiliar():
    calm, wild = [0.0, 0.1, 0.0], [9.0, -9.0, 9.0]
    assert [widening(calm, 0.5), widening(calm, 2.0)] == pytest.approx([0.5, 2], rel=1e-3)
    assert [widening(wild, 0.5), widening(calm, -20.0), widening(wild, 2.0)] == pytest.approx([1, 1, 2], rel=1e-3)
