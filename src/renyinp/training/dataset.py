"""Any data set's tasks as a torch `IterableDataset`."""

from collections.abc import Iterator
from itertools import count, islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple, get_args

import torch
from torch import Tensor, distributed
from torch.utils.data import IterableDataset, get_worker_info

from renyinp.errors import InputError, check_range, unknown
from renyinp.method.streams import DataSplit, generator
from renyinp.training.data import DataConfig
from renyinp.training.data.config import Data
from renyinp.training.feed import batches_a_block, in_batches_of_like_size

_MOST_BATCHES = 10**9


class Batch(NamedTuple):
    """The context and the targets of some tasks. Each is [batch, points, channels], padded with NaN."""

    xc: Tensor
    yc: Tensor
    xt: Tensor
    yt: Tensor


class TaskDataset(IterableDataset):
    """Batches of tasks, each as `(xc, yc, xt, yt)`. The tasks of a batch have about one size, as in `train`.

    Loop over it, or give it to a `DataLoader` with `batch_size=None`. Workers and ranks each get other tasks.

    - `data`: The name of a data set, its settings, or your own `Functions` or `Images`.
    - `batch_size`: The default is the paper's for that data.
    - `batches`: How many batches make a pass, in each rank. By default there is no end.
    - `split`: "train", "validation" or "test".
    - `seed`: With a seed, every pass is the same. Without one, each pass of "train" takes a seed from
      torch's generator, and the other splits have the seed 0.
    - `data_dir`: As for `train`.
    """

    def __init__(
        self,
        data: Data,
        batch_size: int | None = None,
        *,
        batches: int | None = None,
        split: DataSplit = "train",
        seed: int | None = None,
        data_dir: str | PathLike[str] | None = None,
    ) -> None:
        config = DataConfig.parse(data)
        if split not in get_args(DataSplit):
            raise unknown("split", split, get_args(DataSplit))
        if config.links:
            raise InputError(f"{config.name} has counts, levels or limits, which only renyinp.train can read")
        self.source = config.source(split, None if data_dir is None else Path(data_dir))
        self.batch_size = config.protocol.batch_size if batch_size is None else batch_size
        self.batches = _MOST_BATCHES if batches is None else batches
        self.split = split
        self.seed = 0 if seed is None and split != "train" else seed
        check_range("batch_size", self.batch_size, 1, 65_536)
        check_range("batches", self.batches, 1, _MOST_BATCHES)

    def __iter__(self) -> Iterator[Batch]:
        seed = int(torch.randint(2**62, ())) if self.seed is None else self.seed
        worker = get_worker_info()
        number, workers = (0, 1) if worker is None else (worker.id, worker.num_workers)
        is_shared = distributed.is_available() and distributed.is_initialized()
        rank, ranks = (distributed.get_rank(), distributed.get_world_size()) if is_shared else (0, 1)
        blocks = count(rank * workers + number, ranks * workers)
        batches = (batch for block in blocks for batch in self._block(seed, block))
        return islice(batches, len(range(number, self.batches, workers)))

    def _block(self, seed: int, number: int) -> Iterator[Batch]:
        size = batches_a_block(self.batch_size, self.batches)
        drawn = self.source.sample(size * self.batch_size, generator(seed, self.split, number))
        tasks, extents = in_batches_of_like_size([drawn], torch.randperm(size, generator=generator(0, "order", number)))
        for at, (shape,) in enumerate(extents):
            context, target = tasks.select(at).select(0)
            yield Batch(*context.resized(shape.context).with_nans(), *target.resized(shape.target).with_nans())
