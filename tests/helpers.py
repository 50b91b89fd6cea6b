"""Small runs, tasks and files for the tests."""

import gzip
import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import torch
from PIL import Image

from renyinp import Run
from renyinp.applied.inputs.observations.tables import named_columns, read_new_table
from renyinp.applied.inputs.spreadsheets.spelling import Spelling
from renyinp.extend import ModelConfig, Points, Tasks

ROOT = Path(__file__).parent.parent
NARROW = {"width": 16, "latent": 4, "feed_forward": 16, "layers": 2, "levels": 2, "heads": 2, "waves": 3}


def narrow(name, **changes):
    fields = ModelConfig.named(name).model_fields
    changes = ({"extent": 8, "density": 2} if "extent" in fields else {}) | changes
    return {"name": name} | {key: value for key, value in NARROW.items() if key in fields} | changes


def small_run(model="np", data="rbf", objective=None, seed=0, **training):
    return Run(
        model=narrow(model) if isinstance(model, str) else model,
        data=data,
        objective={"particles": 3} | (objective or {}),
        training={"steps": 12, "batch_size": 4, "validation_tasks": 8} | training,
        seed=seed,
    )


def random_points(counts, inputs=1, outputs=1, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x, y = (torch.randn(len(counts), max(counts), width, generator=generator) for width in (inputs, outputs))
    present = torch.arange(max(counts)) < torch.tensor(counts)[:, None]
    return Points(x, y, present[..., None].repeat(1, 1, outputs)).cleaned()


def random_tasks(contexts, targets, inputs=1, outputs=1):
    return Tasks(random_points(contexts, inputs, outputs, seed=1), random_points(targets, inputs, outputs, seed=2))


def noise_for(network, tasks, points, particles=3):
    return network.noise.draw(particles, tasks, points, torch.Generator().manual_seed(3))


def lines_table(series=12, points=8, seed=0):
    """Straight lines, far from the origin, with a level and a slope of their own."""
    rng = np.random.default_rng(seed)
    day = np.tile(np.arange(points), series)
    level, slope = (np.repeat(rng.normal(0, spread, series), points) for spread in (50, 3))
    weight = (1000 + level + slope * day + rng.normal(0, 1, len(day))).round(2)
    return pd.DataFrame({"id": np.repeat([f"{index:03}" for index in range(series)], points), "day": day, "kg": weight})


def observations_in(table, task="id", x="day", y="kg", **spelling):
    return read_new_table(table, named_columns(task, x, y), Spelling(**spelling)).observations


def idx_bytes(array):
    return gzip.compress(
        struct.pack(f">{1 + array.ndim}I", 0x0800 + array.ndim, *array.shape) + array.tobytes(), mtime=0
    )


def write_images(folder):
    """Tiny files in each official format. Returns the arrays that were written, by file name."""
    rng, written = np.random.default_rng(0), {}
    for name in ("mnist", "emnist", "svhn", "celeba"):
        (folder / name).mkdir(parents=True)
    for mnist, other, count in (("train", "train", 94), ("t10k", "test", 47)):
        digits = rng.integers(0, 256, (count, 28, 28), np.uint8)
        arrays = {
            f"mnist/{mnist}-images-idx3-ubyte.gz": digits,
            f"emnist/emnist-balanced-{other}-images-idx3-ubyte.gz": digits,
            f"emnist/emnist-balanced-{other}-labels-idx1-ubyte.gz": (np.arange(count) % 47).astype(np.uint8),
        }
        for name, array in arrays.items():
            (folder / name).write_bytes(idx_bytes(array))
        colour = rng.integers(0, 256, (32, 32, 3, count), np.uint8)
        scipy.io.savemat(folder / f"svhn/{other}_32x32.mat", {"X": colour, "y": np.full((count, 1), 10)})
        written |= arrays | {f"svhn/{other}_32x32.mat": colour}
    with zipfile.ZipFile(folder / "celeba/img_align_celeba.zip", "w") as archive:
        for index in range(9):
            face, jpeg = Image.new("RGB", (178, 218), (25 * index, 0, 0)), io.BytesIO()
            face.paste((0, 0, 255), (0, 0, 178, 20))
            face.save(jpeg, "JPEG", quality=95)
            archive.writestr(f"img_align_celeba/{index:06}.jpg", jpeg.getvalue())
    partition = "".join(f"{index:06}.jpg {split}\r\n" for index, split in enumerate("000011222"))
    (folder / "celeba/list_eval_partition.txt").write_bytes(partition.encode())
    return written


def dated(y, step="MS", start="2000-01-01", zone=None):
    return pd.DataFrame({"date": pd.date_range(start, periods=len(y), freq=step, tz=zone), "y": np.asarray(y, float)})


def shops(count=4, months=66, shared=0.0, seed=0):
    """Monthly sales with a season, from January 2000. The share `shared` of their noise is common to all."""
    rng, season = np.random.default_rng(seed), 20 * np.sin(np.pi * np.arange(months) / 6)
    noise = shared**0.5 * rng.normal(size=months) + (1 - shared) ** 0.5 * rng.normal(size=(count, months))
    parts = [dated(100 + 10 * at + season + 3 * own).assign(shop=f"s{at}") for at, own in enumerate(noise)]
    return pd.concat(parts, ignore_index=True)


def ward_table(series=40, points=6, seed=0):
    """Patients whose outputs of every kind all follow one hidden state, which rises with the dose and not the room."""
    rng, rows = np.random.default_rng(seed), series * points
    dose, room, own = (np.repeat(rng.normal(size=series), points).round(2) for _ in range(3))
    day, weeks = np.tile(np.arange(points), series), rng.integers(1, 9, rows)
    state = dose + own + 0.1 * day

    def noisy(spread=0.6):
        return state + rng.normal(0, spread, rows)

    load, limit = np.exp(4 + noisy(0.3)).round(1), np.where(day < 3, 30, 15)
    return pd.DataFrame(
        {
            "id": np.repeat([f"p{index:03}" for index in range(series)], points),
            "day": day,
            "dose": dose,
            "room": room,
            "weeks": weeks,
            "kg": (70 + 5 * noisy(0.1)).round(2),
            "fits": rng.poisson(weeks * np.exp(0.7 * state - 1)),
            "relapse": np.where(noisy() > 0.8, "yes", "no"),
            "grade": np.array(["none", "mild", "severe"])[np.digitize(noisy(), [-0.5, 1])],
            "diet": np.array(["fish", "veg", "meat"])[np.digitize(noisy(), [-0.5, 1])],
            "load": np.where(load < limit, [f"<{each}" for each in limit], load.astype(str)),
        }
    )


def weather(days=14, stations=30, seed=0, memory=0.0):
    """Stations across the date line. A day is a level and a wave, plus the hill's lapse and each station's own bias."""
    lon, lat, bias = np.random.default_rng(7).uniform([170, -20, -1], [190, -5, 1], (stations, 3)).T.round(3)
    rng, state, parts = np.random.default_rng(seed), np.zeros(3), []
    for day in range(days):
        state = memory * state + (1 - memory**2) ** 0.5 * rng.normal(size=3)
        wave = 2 * state[0] + 2 * state[1] * np.sin(lon / 4) + 2 * state[2] * np.cos(lat / 3)
        temp = (20 + wave - hill(lon, lat) / 150 + bias + rng.normal(0, 0.2, stations)).round(2)
        place = {"lon": (lon + 180) % 360 - 180, "lat": lat, "height": hill(lon, lat).round()}
        parts.append(pd.DataFrame({"day": day + 1} | place | {"temp": temp}).round(3))
    return pd.concat(parts, ignore_index=True)


def hill(lon, lat):
    return 500 + 500 * np.sin(np.radians(lon) * 50) * np.cos(lat)
