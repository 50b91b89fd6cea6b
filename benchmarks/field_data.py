"""The four sets of the field benchmark, as long tables with `time`, `lon`, `lat` and `y`."""

import warnings
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr


class Dataset(NamedTuple):
    least: int
    most: int
    is_for_choosing: bool = False


DATASETS = {
    "ozone2": Dataset(10, 100, True),
    "hgt": Dataset(10, 100, True),
    "sst": Dataset(10, 100),
    "ostia": Dataset(50, 500),
}
_FILES = {
    "hgt": ("eofs", "examples/example_data/hgt_djf.nc", "z"),
    "sst": ("eofs", "examples/example_data/sst_ndjfm_anom.nc", "sst"),
    "ostia": ("iris_sample_data", "sample_data/ostia_monthly.nc", "surface_temperature"),
}


class Data(NamedTuple):
    training: pd.DataFrame
    test: pd.DataFrame
    """The test rows, with `is_unseen` marking the stations that training lacks."""


def read(name, ozone: Path):
    """A data set, split so that the first four fifths of its times are for training."""
    table = _ozone(ozone) if name == "ozone2" else _grid(*_FILES[name])
    table = table.dropna().assign(station=lambda rows: rows.groupby(["lon", "lat"]).ngroup())
    stations = np.random.default_rng(0).permutation(table.station.max() + 1)
    table["is_unseen"] = table.station.isin(stations[: len(stations) // 4 * (name == "ozone2")])
    is_early = table.time < 0.8 * (table.time.max() + 1)
    return Data(table[is_early & ~table.is_unseen], table[~is_early])


def _ozone(path):
    import rdata

    with warnings.catch_warnings(action="ignore"):
        found = rdata.read_rda(path)["ozone2"]
    values, places = np.asarray(found["y"]), np.asarray(found["lon.lat"])
    time, station = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"time": time, "lon": places[station, 0], "lat": places[station, 1], "y": values.ravel()})


def _grid(package, path, name):
    values = xr.open_dataset(files(package) / path, decode_times=False)[name].squeeze(drop=True)
    table = values.reset_coords(drop=True).assign_coords(time=np.arange(values.sizes["time"])).to_dataframe("y")
    return table.reset_index().rename(columns={"longitude": "lon", "latitude": "lat"}).astype({"y": float})
