"""`load`: a model from its file."""

from os import PathLike

from renyinp.streams import in_default_modes
from renyinp.trained import TrainedModel
from renyinp.trained.fields import FieldModel
from renyinp.trained.files import any_model


@in_default_modes
def load(path: str | PathLike[str], *, device: str = "auto") -> TrainedModel | FieldModel:
    """Open a model file, a folder that holds exactly one, or a shipped model: "pretrained" or "pretrained-1"."""
    return any_model(path, device)  # type: ignore[return-value]
