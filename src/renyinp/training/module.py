"""Any model as an ordinary torch module, for a training loop of the researcher's own."""

import copy
import math
from os import PathLike
from typing import Any, Self

import torch
from torch import Tensor

from renyinp.errors import InputError, notify
from renyinp.method.distributions import NeuralProcess
from renyinp.method.distributions.prediction import Prediction
from renyinp.method.layers.fast_paths import is_transformed
from renyinp.method.objectives import Objective
from renyinp.method.records import as_settings
from renyinp.method.tasks import Points, Query, Tasks
from renyinp.training.data.config import Data
from renyinp.training.data.own import OwnLoop
from renyinp.training.feed import TrainingBatch
from renyinp.training.particles import PARTICLES, predicted
from renyinp.training.run import Part, Run
from renyinp.training.stack import pieces
from renyinp.training.trained_network import TrainedNetwork, is_plain_network, load_network

_LARGE = 50


class Model(torch.nn.Module):
    """A neural process as a torch module. Tensors are [batch, points, channels], and NaN is missing or padding.

    - `model`: The name or the `ModelConfig` of any model, including your own.
    - `inputs`, `outputs`: The channels of x and of y, 1 by default.
    - `data`: The data that it will train on. The module takes their channels, is tested on them by default,
      standardises `Functions` inside itself, and has the paper's settings for any images.
    - `objective`: The name, the settings or an instance of any objective. The default is the model's own.
    - `settings`: The model's settings, such as `width=64`.

    Its first weights and its particles come from torch's generator, unless a call is given another.
    """

    _has_seen_values = False

    def __init__(
        self,
        model: Part,
        inputs: int | None = None,
        outputs: int | None = None,
        *,
        data: Data | None = None,
        objective: Part | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        if data is None:
            data = OwnLoop(x_channels=1 if inputs is None else inputs, y_channels=1 if outputs is None else outputs)
        self.run = Run(model=as_settings(model) | settings, data=data, objective=objective or {})
        x_channels, y_channels = self.run.data.shape
        if inputs not in (None, x_channels) or outputs not in (None, y_channels):
            raise InputError(f"{self.run.data.title} has {x_channels} input(s) and {y_channels} output(s)")
        if self.run.data.links:
            raise InputError(f"{self.run.data.name} has counts, levels or limits, which only renyinp.train can read")
        self.network: NeuralProcess = self.run.build_unseeded()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """The module of a file that `save` or `train` wrote, on the CPU."""
        trained = load_network(path, "cpu") if is_plain_network(path) else None
        if trained is None or trained.run.data.links or trained.run.data.domain == "table":
            raise InputError(f"{path} is not a network of real values that train or save wrote; use renyinp.load")
        return Model.around(trained.run, trained.network)

    @classmethod
    def around(cls, run: Run, network: NeuralProcess) -> Self:
        module = cls.__new__(cls)
        torch.nn.Module.__init__(module)
        module.run = run
        module.network = network
        return module

    def forward(
        self,
        xc: Tensor,
        yc: Tensor,
        xt: Tensor,
        *,
        particles: int = PARTICLES,
        generator: torch.Generator | None = None,
    ) -> Prediction:
        """The distribution of y at the targets `xt`, given the context `xc` and `yc`."""
        self._check_shapes(xc=xc, yc=yc, xt=xt)
        is_asked = ~xt.isnan().any(-1, keepdim=True)
        query = Query(xt.where(is_asked, 0), is_asked[..., 0])
        noise = self._noise(particles, xt, query.slots, generator)
        likelihood = predicted(self.network, Points.from_nans(xc, yc), query, noise)
        return Prediction(likelihood, is_asked, generator or xt.device)

    def loss(
        self,
        xc: Tensor,
        yc: Tensor,
        xt: Tensor,
        yt: Tensor,
        *,
        alpha: float | Tensor | None = None,
        particles: int | None = None,
        objective: Part | None = None,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Minus the bound, in nats a point, averaged over the tasks. The targets must not repeat the context.

        `alpha`, `particles` and `objective` overrule the module's own for this call.
        """
        self._check_shapes(xc=xc, yc=yc, xt=xt, yt=yt)
        chosen = self.run.objective if objective is None else Objective.parse(objective)
        alpha = chosen.alpha if alpha is None else alpha  # type: ignore[assignment]
        particles = chosen.particles if particles is None else particles
        if not torch.compiler.is_compiling():
            self._check_objective(chosen, alpha, particles)
            self._note_large_values(xt, yt)
        tasks = Tasks(Points.from_nans(xc, yc), Points.from_nans(xt, yt))
        noise = self._noise(particles, xt, self.network.scored(tasks).slots, generator)
        as_tensor = noise.new_zeros(()) + alpha  # type: ignore[operator]
        if is_transformed(xc, yc, xt, yt):
            return chosen.loss(self.network, tasks, noise, as_tensor)
        parts = pieces(self.network, chosen, TrainingBatch(tasks, noise))
        return torch.stack([share * chosen.loss(self.network, *piece, as_tensor) for share, piece in parts]).sum()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file that every command opens."""
        self.as_trained().save(path)

    def as_trained(self) -> TrainedNetwork:
        """A copy of the network as it now stands, in float32."""
        return TrainedNetwork(self.run, copy.deepcopy(self.network).float().eval(), step=0, validation_ll=math.nan)

    def _noise(self, particles: int, like: Tensor, points: int, generator: torch.Generator | None) -> Tensor:
        if particles < 1:
            raise InputError(f"particles must be 1 or more, not {particles}")
        noise = self.network.noise.draw(particles, len(like), points, generator or like.device)
        return noise.to(like.device, torch.promote_types(noise.dtype, like.dtype))

    def _check_shapes(self, **tensors: Tensor) -> None:
        inputs, outputs = self.run.data.shape
        for name, tensor in tensors.items():
            channels = inputs if name.startswith("x") else outputs
            if not isinstance(tensor, Tensor) or tensor.dim() != 3 or tensor.shape[-1] != channels:
                found = list(tensor.shape) if isinstance(tensor, Tensor) else f"a {type(tensor).__name__}"
                hint = "; give a DataLoader of batches batch_size=None" if getattr(tensor, "ndim", 0) == 4 else ""
                raise InputError(f"{name} must be a tensor of [batch, points, {channels}], not {found}{hint}")
            is_too_wide = tensor.dtype == torch.float64 and next(self.parameters()).dtype != torch.float64
            if is_too_wide or not tensor.is_floating_point():
                raise InputError(f"{name} is {tensor.dtype}, unlike the module; convert it, as with .float()")
            wanted = [len(tensors["xc"]), tensors[f"x{name[1]}"].shape[1], channels]
            if list(tensor.shape) != wanted:
                raise InputError(f"{name} must have the shape {wanted} to match the others, not {list(tensor.shape)}")

    def _note_large_values(self, *tensors: Tensor) -> None:
        """Only the first batch is read, since reading makes a GPU wait."""
        if self._has_seen_values or self.run.data.moments or tensors[0].is_meta:
            return
        self._has_seen_values = True
        if any((tensor.abs() > _LARGE).any() for tensor in tensors):
            notify(
                f"x or y has values beyond ±{_LARGE}, and a network learns best from values near ±2; "
                "scale them, or make the module with data=renyinp.Functions(x, y)"
            )

    def _check_objective(self, objective: Objective, alpha: object, particles: int) -> None:
        if isinstance(alpha, str):
            raise InputError("to anneal α in your own loop, give each step's number as alpha")
        # Reading a tensor's value would make a GPU wait.
        objective = objective.replace(particles=particles, **{} if isinstance(alpha, Tensor) else {"alpha": alpha})
        objective.check(self.network, self.run.model.name)
        for notice in objective.notices(self.network, self.run.model.name):
            notify(notice)
