"""Grids as the CF conventions describe them, and files that are damaged or too large."""

import tracemalloc

import netCDF4
import numpy as np
import pytest
import xarray as xr
from xarray.backends.file_manager import FILE_CACHE

import renyinp
from renyinp import InputError, fit
from renyinp.applied.inputs.grids.conventions import are_one_unit, masked
from renyinp.applied.inputs.grids.netcdf import as_dataset

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")

LAT, LON = np.arange(40.0, 46), np.arange(10.0, 18)


def wind(days=6, seed=0):
    rng = np.random.default_rng(seed)
    values = 60 + rng.normal(0, 2, (days, 1, 1)) + np.sin(LON / 2) + LAT[:, None] / 5 + rng.normal(0, 0.1, (days, 6, 8))
    coordinates = {"time": np.arange(days), "lat": LAT, "lon": LON}
    return xr.DataArray(values, coordinates, name="wind", attrs={"units": "m s-1"}).to_dataset()


@pytest.fixture(scope="module")
def model():
    return renyinp.fit(wind(), steps=5)


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("f4", {"valid_range": np.float32([0, 80])}),
        ("f8", {"valid_max": 80.0, "valid_min": 0.0}),
        ("i2", {"valid_max": np.int16(800), "scale_factor": 0.1}),
        ("i4", {"valid_min": np.int32(-800), "scale_factor": -0.1}),
    ],
)
def test_invalid_and_unwritten_cells_are_missing_in_a_file_and_in_its_dataset(model, tmp_path, kind, attributes):
    values = wind(1, seed=1).wind[0].round(1).to_numpy()
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        for name, line in (("lat", LAT), ("lon", LON)):
            file.createDimension(name, len(line))
            file.createVariable(name, "f8", name)[:] = line
        stored = file.createVariable("wind", kind, ("lat", "lon"))
        stored.setncatts(attributes)
        stored[:5] = values[:5]
        stored[0, :2] = 80, 80.1
    values[0, :2], values[5] = (80, np.nan), np.nan
    np.testing.assert_allclose(as_dataset(tmp_path / "in.nc").wind, values, rtol=1e-6)
    np.testing.assert_allclose(masked(xr.load_dataset(tmp_path / "in.nc").wind), values, rtol=1e-6)
    expected = renyinp.predict(model, wind(1).isel(time=0, drop=True).copy(data={"wind": values}))
    for given in (tmp_path / "in.nc", xr.load_dataset(tmp_path / "in.nc")):
        np.testing.assert_allclose(
            renyinp.predict(model, given, keep_outliers=True).wind_mean, expected.wind_mean, rtol=1e-5
        )


def test_a_lazy_map_leaves_out_codes_too(model):
    coded, blank = (wind(1, seed=1).where(lambda grid: grid.lon != 12, value) for value in (-999, np.nan))
    xr.testing.assert_allclose(renyinp.predict(model, coded.chunk()).compute(), renyinp.predict(model, blank))


def as_wrf_writes(grid):
    dimensions, shape = ("Time", "south_north", "west_east"), grid.wind.shape
    east, north = ({"units": f"degree_{side}"} for side in ("east", "north"))
    coordinates = {
        "XLONG": (dimensions, np.broadcast_to(LON, shape), east),
        "XLAT": (dimensions, np.broadcast_to(LAT[:, None], shape), north),
        "XLONG_U": ((*dimensions[:2], "stag"), np.zeros((*shape[:2], 9)), east),
    }
    return xr.Dataset({"wind": (dimensions, grid.wind.to_numpy())}, coordinates)


def test_coordinates_that_are_repeated_at_every_time_make_a_field_a_day(model, tmp_path):
    as_wrf_writes(wind()).to_netcdf(tmp_path / "wrf.nc")
    assert len(renyinp.fit(tmp_path / "wrf.nc", y="wind", steps=1).description.digests) == 6
    found = renyinp.predict(model, as_wrf_writes(wind(2, seed=1)))
    np.testing.assert_allclose(found.wind_mean, renyinp.predict(model, wind(2, seed=1)).wind_mean)
    assert found.XLAT.dims == ("south_north", "west_east")
    moving = as_wrf_writes(wind(2))
    with pytest.raises(InputError, match="'XLONG' moves along Time"):
        renyinp.predict(model, moving.assign_coords(XLONG=moving.XLONG + xr.Variable("Time", [0, 1])))


def test_radians_are_converted_and_kept_in_the_result(model):
    given = wind(1, seed=1)
    turned = given.assign_coords(
        {name: (name, np.radians(given[name].values), {"units": "radian"}) for name in ("lon", "lat")}
    )
    found = renyinp.predict(model, turned)
    np.testing.assert_allclose(found.wind_mean, renyinp.predict(model, given).wind_mean)
    xr.testing.assert_identical(found.lon, turned.lon)


def test_a_rotated_pole_is_refused_by_name_unless_the_true_coordinates_are_there(model):
    given = wind(1, seed=1)
    rotated = given.assign_coords(
        lon=("lon", LON - 14, {"standard_name": "grid_longitude"}),
        lat=("lat", LAT - 43, {"standard_name": "grid_latitude"}),
    )
    unmarked = given.assign(pole=((), 0, {"grid_mapping_name": "rotated_latitude_longitude"}))
    for grid in (rotated, unmarked):
        for job in (renyinp.fit, lambda grid: renyinp.predict(model, grid)):
            with pytest.raises(InputError, match="are on a rotated pole"):
                job(grid)
    north, east = np.meshgrid(LAT, LON, indexing="ij")
    whole = rotated.assign_coords(
        a=(("lat", "lon"), east, {"units": "degrees_east"}), b=(("lat", "lon"), north, {"units": "degrees_north"})
    )
    np.testing.assert_allclose(renyinp.predict(model, whole).wind_mean, renyinp.predict(model, given).wind_mean)


@pytest.mark.parametrize(
    ("first", "second", "are_one"),
    [
        ("m s-1", "m/s", True),
        ("kg m**-2", "kg/m2", True),
        ("hPa", "millibar", True),
        ("degrees Celsius", "degC", True),
        ("kelvin", "K", True),
        ("PSU", "psu", True),
        ("mg", "Mg", False),
        ("K", "degC", False),
        ("mm/day", "m/s", False),
        ("psu", "K", False),
    ],
)
def test_units_are_compared_by_meaning(first, second, are_one):
    assert are_one_unit(first, second) == are_one


def test_a_written_map_keeps_its_projection_its_mask_and_its_blanks(model, tmp_path):
    like = wind(1).isel(time=0, drop=True).where(lambda grid: grid.lat > 40)
    like["mask"] = (like.lon < 17) * like.lat.astype(int)
    like["crs"] = (), 0, {"grid_mapping_name": "latitude_longitude", "earth_radius": 6371000.0}
    like.wind.attrs = {"units": "m/s", "grid_mapping": "crs"}
    like.to_netcdf(tmp_path / "like.nc")
    for data, options in ((tmp_path / "like.nc", {}), (like, {}), (wind(1), {"like": tmp_path / "like.nc"})):
        renyinp.predict(model, data, **options, out=tmp_path / "map.nc")
        found = xr.load_dataset(tmp_path / "map.nc")
        assert found[found.wind_std.grid_mapping].earth_radius == 6371000
    assert (found.wind_mean.notnull() == ((like.lat > 40) & (like.lon < 17))).all()
    assert not FILE_CACHE


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"])
@pytest.mark.parametrize("unlimited", [[], ["time"]], ids=str)
def test_a_file_that_was_cut_is_refused(command, model, tmp_path, kind, unlimited):
    wind().to_netcdf(path := tmp_path / "in.nc", format=kind, unlimited_dims=unlimited, engine="netcdf4")
    whole = path.read_bytes()
    assert as_dataset(path).wind.shape == (6, 6, 8)
    for length in (int(0.9 * len(whole)), len(whole) - 8):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="is damaged"):
            renyinp.predict(model, path)
    assert not FILE_CACHE


def test_damage_within_a_compressed_file_is_one_line(command, tmp_path):
    wind(400).to_netcdf(path := tmp_path / "in.nc", encoding={"wind": {"zlib": True}})
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2 : len(damaged) // 2 + 200] = bytes(200)
    path.write_bytes(damaged)
    done = command("fit", path, "--out", tmp_path / "m.safetensors")
    assert done.status == 1 and done.err.count("\n") == 1 and "is damaged" in done.err


def test_too_many_values_are_refused_before_they_are_copied(tmp_path, monkeypatch):
    for module in ("survey", "arrays"):
        monkeypatch.setattr(f"renyinp.applied.inputs.grids.{module}.MAX_VALUES", 100_000)
    wind(20_000).astype("f4").to_netcdf(tmp_path / "in.nc")
    tracemalloc.start()
    with pytest.raises(InputError, match="up to 100,000 values"):
        fit(tmp_path / "in.nc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "in.nc").stat().st_size


def test_plain_degrees_are_taken_and_degrees_west_or_blank_coordinates_are_refused_by_name(model):
    def with_units(units, values=LON):
        return wind(1).assign_coords(lon=("lon", values, {"units": units}))

    xr.testing.assert_equal(renyinp.predict(model, with_units("degrees")), renyinp.predict(model, wind(1)))
    with pytest.raises(InputError, match="but 'lon' is in 'degrees_west'"):
        renyinp.predict(model, with_units("degrees_west"))
    with pytest.raises(InputError, match="the coordinate 'lon' has no valid value"):
        renyinp.predict(model, with_units("degrees_east", LON + 9.97e36))
