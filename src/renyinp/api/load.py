"""`load`: a model from its file."""

from os import PathLike

from renyinp import storage, trained
from renyinp.devices import choose_device
from renyinp.fields.model import FieldModel, read_field_model
from renyinp.trained.files import FIELDS_KIND, model_file


def load(path: str | PathLike[str], *, device: str = "auto") -> trained.TrainedModel | FieldModel:
    """Open a model file, a folder that holds exactly one, or a shipped model: "pretrained" or "pretrained-1"."""
    if not storage.holds(found := model_file(path), FIELDS_KIND):
        return trained.load(path, device=device)
    choose_device(device)
    return read_field_model(found)
