"""Fields as xarray objects and NetCDF files."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import ROOT, hill, weather

import renyinp
from renyinp import InputError
from renyinp.applied.fields.jobs import maps
from renyinp.applied.inputs.grids.columns import Columns
from renyinp.applied.inputs.grids.covariates import Covariates

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

STATIONS = ROOT / "tests/formats/2/weather/model.safetensors"


def sea(months=12, seed=0):
    """Its latitudes descend, its calendar has 360 days, and one corner is land."""
    rng, lat, lon = np.random.default_rng(seed), np.arange(10.0, -11, -4), np.arange(160.0, 201, 5)
    level, tilt = rng.normal(size=(2, months, 1, 1))
    values = 300 - 0.3 * np.abs(lat[:, None]) + level + tilt * np.sin(lon / 10) + rng.normal(0, 0.05, (months, 6, 9))
    values[:, :2, :2] = np.nan
    coordinates = {
        "time": xr.date_range("2001-01-01", periods=months, freq="MS", calendar="360_day", use_cftime=True),
        "j": ("j", lat, {"units": "degrees_north"}),
        "i": ("i", lon, {"units": "degrees_east"}),
    }
    return xr.DataArray(
        values, coordinates, name="sst", attrs={"units": "K", "standard_name": "sea_surface_temperature"}
    )


def sparse(months=2):
    truth = sea(months, seed=1)
    return truth.where(np.random.default_rng(0).random(truth.shape) < 0.25), truth


@pytest.fixture(scope="module")
def model():
    return renyinp.fit(sea(), steps=30)


def test_a_data_array_comes_back_filled_with_its_coordinates_units_and_land(model):
    given, truth = sparse()
    found = renyinp.predict(model, given.transpose("i", "time", "j"))
    assert found.dims == ("statistic", "i", "time", "j") and found.name == "sst" and found.attrs == truth.attrs
    mean = found.sel(statistic="mean", drop=True).transpose(*truth.dims)
    xr.testing.assert_allclose(mean, truth, atol=0.4)
    assert mean.j.attrs == truth.j.attrs


def test_a_packed_file_gives_the_same_map_as_its_dataset(command, model, tmp_path):
    given = sparse()[0].to_dataset().assign_attrs(title="Buoys")
    packing = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 300.0, "_FillValue": -32768}
    given.to_netcdf(tmp_path / "in.nc", encoding={"sst": packing})
    model.save(path := tmp_path / "m.safetensors")
    assert (
        command(
            "predict",
            path,
            tmp_path / "in.nc",
            "--above",
            299,
            "--out",
            tmp_path / "out.nc",
            "--plot",
            tmp_path / "o.png",
        ).status
        == 0
    )
    with xr.open_dataset(tmp_path / "out.nc") as found, xr.open_dataset(tmp_path / "in.nc", decode_cf=False) as raw:
        xr.testing.assert_allclose(found, renyinp.predict(model, given, above=299), atol=0.02)
        xr.testing.assert_allclose(found, renyinp.predict(model, raw, above=299))
        assert found.title == "Buoys" and found.time.dt.calendar == "360_day"
        assert [found[name].units for name in ("sst_mean", "sst_std", "sst_p_above_299")] == ["K", "K", "1"]
    assert len(command("predict", path, tmp_path / "in.nc").out.splitlines()) == 1 + 2 * 50


def test_a_dask_array_gives_a_lazy_result_whose_chunks_make_the_same_map(model, monkeypatch):
    given = sparse()[0].to_dataset()
    eager = renyinp.predict(model, given)
    monkeypatch.setattr(maps, "_CHUNK", 20)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("nothing should be computed yet")):
        lazy = renyinp.predict(model, given.chunk(time=1, i=4))
    assert lazy.sst_mean.chunks[:2] == ((1, 1), (2, 2, 2))
    xr.testing.assert_allclose(lazy.compute(), eager)


def test_a_time_in_any_calendar_links_the_fields():
    model = renyinp.fit(sea(8), time="time", steps=5)
    given, _ = sparse(3)
    spread = [
        renyinp.predict(model, each).sel(statistic="std", time=given.time[2]).mean() for each in (given, given[2:])
    ]
    xr.testing.assert_allclose(renyinp.predict(model, given[::-1]).sortby("time"), renyinp.predict(model, given))
    assert spread[0] != spread[1]


def heights():
    lon, lat = np.arange(-180, 180, 0.25), np.arange(0, -25, -0.25)
    return xr.DataArray(hill(lon % 360, lat[:, None]), {"latitude": lat, "longitude": lon}, name="Height")


def test_a_gridded_covariate_is_interpolated_across_the_date_line():
    x = np.array([[179.9, -10.1], [-179.9, -10.1], [185.3, -7.2], [175, 40]])
    found = Covariates(heights()).at("height", Columns(space=("lon", "lat"), is_on_sphere=True), x)
    np.testing.assert_allclose(found, [*hill(x[:3, 0] % 360, x[:3, 1]), np.nan], atol=8)


def test_stations_and_a_grid_of_heights_make_a_map_on_that_grid():
    table, region = (
        weather(7).drop(columns="height"),
        heights().sel(longitude=slice(172, 178, 4), latitude=slice(-8, -16, 4)),
    )
    model = renyinp.fit(table, task="day", space=["lon", "lat"], x="height", y="temp", covariates=heights(), steps=40)
    found = renyinp.predict(model, table[-30:], like=region, covariates=heights())
    assert found.temp_mean.dims == ("day", "latitude", "longitude") and found.day == 7
    assert xr.corr(found.temp_mean.diff("latitude"), region.diff("latitude")) < -0.9
    with pytest.raises(InputError, match=r"on the grid where the stations have .* units of training"):
        renyinp.predict(model, weather(1), resolution=1, covariates=heights() / 0.3048)


def test_a_curved_grid_and_a_mask_choose_the_cells(tmp_path):
    row, column = np.indices((4, 5))
    coordinates = {"lon": (("y", "x"), 172.0 + 3 * column + row), "lat": (("y", "x"), -18.0 + 3 * row)}
    mask = xr.DataArray(column >= 3, coordinates, dims=("y", "x"), name="open")
    found = renyinp.predict(STATIONS, weather(1), like=mask, plot=tmp_path / "curved.png")
    assert (found.temp_mean.notnull() == mask).all()
    assert (renyinp.suggest(STATIONS, weather(1), count=3, mask=mask * 1).lon >= 181).all()


def test_a_table_of_dates_is_written_as_a_netcdf_map(tmp_path):
    table = weather(2).assign(day=lambda rows: rows.day.map({1: "31 Jan 2024", 2: "1 Feb 2024"}))
    renyinp.predict(STATIONS, table, resolution=2, out=tmp_path / "map.nc")
    with xr.open_dataset(tmp_path / "map.nc") as found:
        assert (
            list(found.indexes["day"]) == list(pd.date_range("2024-01-31", periods=2))
            and found.lon.units == "degrees_east"
        )


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (lambda: sea().assign_attrs(units="degC"), {}, "in 'K', not 'degC'"),
        (lambda: sea().rename("wind"), {}, "unknown variable 'sst'; choose from"),
        (lambda: sea().assign_coords(j=sea().j.copy(data=sea().j * 10)), {}, "a latitude lies from -90 to 90"),
        (lambda: sea(), {"like": sea(1)[0] > 1000}, "no valid cell"),
        (lambda: "absent.nc", {}, "there is no file absent.nc"),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(model, given, options, message):
    with pytest.raises(InputError, match=message):
        renyinp.predict(model, given(), **options)


def test_a_fit_names_a_missing_variable_an_empty_grid_and_a_damaged_file(tmp_path):
    (tmp_path / "cut.nc").write_bytes(b"CDF")
    cases = {
        "name the variable": xr.Dataset({"a": sea(), "b": sea()}),
        "no valid value": sea() * np.nan,
        "can't be read as NetCDF": tmp_path / "cut.nc",
    }
    for message, given in cases.items():
        with pytest.raises(InputError, match=message):
            renyinp.fit(given)
