"""`load`: a model from its file."""

from os import PathLike

from renyinp.applied.models import TrainedModel
from renyinp.applied.models.fields import FieldModel
from renyinp.applied.models.files import any_model
from renyinp.method.streams import in_default_modes


@in_default_modes
def load(path: str | PathLike[str], *, device: str = "auto") -> TrainedModel | FieldModel:
    """Open a model file, a folder that holds exactly one, or a shipped model: "pretrained" or "pretrained-1"."""
    return any_model(path, device)  # type: ignore[return-value]
