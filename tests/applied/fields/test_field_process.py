"""The mathematics of fields: geometry, kriging, patches, samples and sensors, each against a plain form."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from sklearn.gaussian_process.kernels import Matern

from renyinp.applied.fields.expert import patches
from renyinp.applied.fields.expert.climate import Climate
from renyinp.applied.fields.expert.correction import Correction
from renyinp.applied.fields.expert.interpolation import Interpolator, Neighbours, blended
from renyinp.applied.fields.expert.kernel import Kernel
from renyinp.applied.fields.expert.kriging import Kriging
from renyinp.applied.fields.expert.places import Places
from renyinp.applied.fields.expert.posterior import Posterior
from renyinp.applied.fields.fit import kernels as field_kernels
from renyinp.applied.gp.matern import distances, matern, random_waves
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.jobs.expert import Covariance
from renyinp.applied.jobs.sensors import least_variance
from renyinp.method.distributions.intervals import Intervals

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def places(position, time=0.0):
    position = torch.as_tensor(position, dtype=torch.float64)
    return Places(position, position[:, :0], torch.zeros(len(position), dtype=torch.float64) + time)


def scattered(count, seed=0):
    return places(np.random.default_rng(seed).uniform(-1, 1, (count, 2)))


def exact(values):
    return Intervals.between(values, values)


def moments(kernel, known, values, asked):
    return Posterior(kernel, known, exact(values), asked).moments()


def climate_of(table, at):
    fields, stations = np.nonzero(np.isfinite(table))
    return Climate.learned(at.select(stations), torch.from_numpy(table[fields, stations]), fields)


def test_distances_on_the_sphere_cross_the_date_line_and_shrink_towards_a_pole():
    points = Columns(space=("lon", "lat"), is_on_sphere=True).positions(
        np.array([[179.5, 0], [-179.5, 0], [0, 60], [1, 60]])
    )
    assert np.linalg.norm(points[::2] - points[1::2], axis=1) == pytest.approx([111.19, 55.6], abs=0.01)


@pytest.mark.parametrize("smoothness", [1.5, 2.5])
def test_the_matern_correlation_and_its_waves_match_scikit_learns(smoothness):
    x = scattered(8).position
    torch.testing.assert_close(matern(distances(x, x), smoothness), torch.from_numpy(Matern(nu=smoothness)(x)))
    source, gaps = torch.Generator().manual_seed(0), torch.tensor([0.01, 0.1, 1.0], dtype=torch.float64)
    waves = [random_waves(2, smoothness, source) for _ in range(40)]
    found = torch.stack([(gaps[:, None] * each[0]).cos() @ amplitudes.square() for each, amplitudes in waves]).mean(0)
    torch.testing.assert_close(1 - found, 1 - matern(gaps, smoothness), rtol=0.05, atol=0)


def test_a_climate_has_the_mean_and_covariance_of_its_fields_and_allows_for_gaps():
    at, rng = scattered(12), np.random.default_rng(0)
    table = rng.normal(size=12) + 5 * rng.normal(size=(20, 1)) + 0.01 * rng.normal(size=(20, 12))
    sites = climate_of(table, at).at(at)
    np.testing.assert_allclose(sites.usual, table.mean(0))
    np.testing.assert_allclose(sites.patterns @ sites.patterns.T, np.cov(table.T))
    assert not sites.unknown.any() and climate_of(table, at).at(scattered(3, seed=1)).unknown.all()
    gappy = table.copy()
    gappy[table[:, 0] > np.median(table[:, 0]), 0] = np.nan
    assert climate_of(gappy, at).at(at).usual[0] == pytest.approx(table[:, 0].mean(), abs=0.05)


def test_interpolation_has_no_jump_where_its_neighbours_change():
    known, line = scattered(80).position, torch.linspace(-1, 1, 4000, dtype=torch.float64)[:, None].repeat(1, 2)
    neighbours = Neighbours.of(KDTree(known.numpy()), line)
    weights, _ = Interpolator(0.5, 0.1).weights(neighbours)
    values = blended(torch.from_numpy(np.random.default_rng(0).normal(size=(80, 1))), neighbours, weights)
    torch.testing.assert_close(weights.sum(-1), torch.ones(4000, dtype=torch.float64))
    assert values.diff(n=2, dim=0).abs().max() < 0.002


@pytest.mark.parametrize("has_time", [False, True])
def test_the_posterior_and_its_samples_match_the_textbook_formula(has_time):
    rng, stations = np.random.default_rng(0), scattered(15)
    climate, kernel = climate_of(rng.normal(size=(8, 15)), stations), Kernel(2, 0, has_time, Climate.none())
    known, values = climate.at(stations.select(slice(10))), torch.from_numpy(rng.normal(size=10))
    asked = climate.at(places([[0.1, 0.1], [0.15, 0.1], [0.9, -0.9], stations.position[12].tolist()], 0.5 * has_time))
    here, there = kernel(known), kernel(asked)
    weights = there.covariance(here) @ (here.covariance(here) + here.noise_variance.diag()).inverse()
    covariance = there.covariance(there) + there.noise_variance.diag() - weights @ here.covariance(there)
    found, std = moments(kernel, known, values, asked), covariance.diag().sqrt()
    torch.testing.assert_close(found.mean, there.mean + weights @ (values - here.mean))
    torch.testing.assert_close(found.std / found.scale, std)
    errors = torch.cat(
        [Posterior(kernel, known, exact(values), asked).errors(100, seed, seed) for seed in range(20)], 1
    )
    torch.testing.assert_close(errors.cov(), covariance / std / std[:, None], atol=0.12, rtol=0)


def test_patches_match_the_whole_have_no_seam_and_ignore_what_else_is_asked(monkeypatch):
    climate, kernel, at = Climate.none(), Kernel(2, 0, False, Climate.none()), scattered(1100)
    values = (3 * at.position).sin().prod(1) + 0.15 * torch.from_numpy(np.random.default_rng(1).normal(size=1100))
    line = places(torch.linspace(-1, 1, 1500)[:, None].repeat(1, 2))
    found, part = (
        moments(kernel, climate.at(at), values, climate.at(each)) for each in (line, line.select(slice(700, 710)))
    )
    torch.testing.assert_close(part.mean, found.mean[700:710])
    assert len(list(patches.patches(at.nearness, line.nearness))) > 10
    monkeypatch.setattr(patches, "WHOLE", 2000)
    whole = moments(kernel, climate.at(at), values, climate.at(line))
    assert ((found.mean - whole.mean) / whole.std).abs().max() < 0.05
    assert ((found.mean - whole.mean) / whole.std).diff().abs().max() < 0.005
    assert (found.std / whole.std).log().diff().abs().max() < 0.01


def test_kriging_extends_a_drift_and_is_calibrated_on_its_own_kind_of_field():
    at, rng, errors = scattered(120), np.random.default_rng(0), []
    factor = torch.linalg.cholesky(matern(distances(at.position, at.position) / 0.4, 1.5) + 0.05 * torch.eye(120))
    for _ in range(12):
        y = factor @ torch.from_numpy(rng.normal(size=120)) + 50 * at.position[:, 0]
        mean, std = Kriging(at.select(slice(60)), torch.eye(2).double()).predict(y[:60], at.select(slice(60, None)))
        errors.append((y[60:] - mean) / std)
    assert torch.cat(errors).std() == pytest.approx(1, abs=0.15) and std.mean() < 0.7
    assert Kriging(at, torch.eye(2).double()).predict(y, places([[5.0, 0]])).mean.item() == pytest.approx(250, abs=10)


def test_the_sensors_are_the_best_of_all_pairs():
    kernel, climate = Kernel(2, 0, False, Climate.none()), Climate.none()
    stations, sites, cells = (scattered(count, count).position.numpy() for count in (3, 8, 30))
    asked = climate.at(places(np.vstack([sites, cells])))
    posterior = Posterior(kernel, climate.at(places(stations)), exact(torch.zeros(3).double()), asked)
    covariance = Covariance(*posterior.covariance(torch.arange(8)), posterior.asked.noise_variance)
    belief = SimpleNamespace(covariances=lambda latent, among: [covariance])

    def variance(chosen):
        known, mapped = (
            kernel(climate.at(places(each))) for each in (np.vstack([stations, sites[list(chosen)]]), cells)
        )
        explained = (
            mapped.covariance(known)
            @ (known.covariance(known) + known.noise_variance.diag()).inverse()
            @ known.covariance(mapped)
        )
        return float((mapped.covariance(mapped) - explained).trace())

    choice, best = (
        least_variance(belief, [0], np.arange(8), np.arange(8, 38), np.ones(30), 2),
        min(combinations(range(8), 2), key=variance),
    )
    assert set(choice.places) == set(best) and choice.gains.sum() == pytest.approx(1 - variance(best) / variance([]))


def test_stations_and_new_places_each_get_the_stretch_that_they_need():
    errors = torch.from_numpy(np.random.default_rng(0).normal(size=4000))
    unknown = torch.cat([torch.zeros(2000), torch.linspace(1, 2, 2000)]).double()
    found = field_kernels._correction(errors * torch.where(unknown > 0, 2.0, 0.8), np.arange(4000), unknown)
    stored = Correction.stored(found.tensors)
    asked = SimpleNamespace(unknown=torch.tensor([[0, 0], [0.55, 0], [1, 1]]))
    assert stored._stretch_at(asked).tolist() == pytest.approx([0.8, 1.4, 2.0], rel=0.05)
