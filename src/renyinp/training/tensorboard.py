"""Each run's history as a TensorBoard log in its folder."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from renyinp.errors import InputError
from renyinp.training.folder import Folder
from renyinp.training.state import StackState


def summary_writer() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise InputError("--tensorboard needs an extra: pip install '.[tensorboard]'") from None
    return SummaryWriter


@contextmanager
def logging_to_tensorboard(state: StackState, folder: Folder) -> Iterator[Callable[[], None]]:
    """A function that logs the validations since its last call. A resumed run's log is written again from its start."""
    paths = [folder.of(run) for run in state.stack.runs]
    for stale in (log for path in paths for log in path.glob("events.out.tfevents.*")):
        stale.unlink()
    with ExitStack() as opened:
        writers = [opened.enter_context(summary_writer()(str(path), flush_secs=10)) for path in paths]
        logged = [0] * len(writers)

        def log() -> None:
            for at, (writer, track) in enumerate(zip(writers, state.tracks, strict=True)):
                for figures in track.history[logged[at] :]:
                    for name, value in figures.items():
                        if name != "step" and value is not None:
                            writer.add_scalar(name, value, figures["step"])
                logged[at] = len(track.history)

        yield log
