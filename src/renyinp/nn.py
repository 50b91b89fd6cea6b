"""The models as ordinary torch modules, their tasks as a data set, and the layers that they are built from.

>>> import torch
>>> model = ANP(inputs=1, outputs=1, width=16)
>>> xc, yc, xt, yt = next(iter(TaskDataset("rbf", batch_size=4)))
>>> model.loss(xc, yc, xt, yt, alpha=0.7, particles=8).backward()
>>> model(xc, yc, xt).mean.shape == yt.shape
True
"""

from typing import Any, ClassVar

from renyinp.method.distributions.prediction import Prediction
from renyinp.method.layers.aggregation import bayesian_aggregate, masked_mean
from renyinp.method.layers.attention import Attention, Keys
from renyinp.method.layers.blocks import AttentiveBlock, PostNormBlock, PreNormBlock
from renyinp.method.layers.heads import exp_gaussian, sigmoid_gaussian, softplus_gaussian
from renyinp.method.layers.mlp import ParticleMLP, mlp
from renyinp.training.dataset import TaskDataset
from renyinp.training.module import Model


class _Named(Model):
    name: ClassVar[str]

    def __init__(self, inputs: int | None = None, outputs: int | None = None, **options: Any) -> None:
        super().__init__(self.name, inputs, outputs, **options)


class NP(_Named):
    """The neural process, as a `Model`."""

    name = "np"


class ANP(_Named):
    """The attentive neural process, as a `Model`."""

    name = "anp"


class CNP(_Named):
    """The conditional neural process, as a `Model`."""

    name = "cnp"


class BANP(_Named):
    """The neural process with Bayesian aggregation, as a `Model`."""

    name = "banp"


class TNPD(_Named):
    """The transformer neural process with a diagonal covariance, as a `Model`."""

    name = "tnpd"


class TNPA(_Named):
    """The autoregressive transformer neural process, as a `Model`. Only its `loss` uses the chain rule."""

    name = "tnpa"


class TNPND(_Named):
    """The transformer neural process with a full covariance, as a `Model`."""

    name = "tnpnd"


class VNP(_Named):
    """The versatile neural process, as a `Model`."""

    name = "vnp"


class RTNP(_Named):
    """The relative transformer neural process, as a `Model`."""

    name = "rtnp"


class ConvCNP(_Named):
    """The convolutional conditional neural process, as a `Model`."""

    name = "convcnp"


class ConvGNP(_Named):
    """The convolutional Gaussian neural process, as a `Model`."""

    name = "convgnp"


class ConvNP(_Named):
    """The convolutional neural process, as a `Model`."""

    name = "convnp"


__all__ = [
    "ANP",
    "BANP",
    "CNP",
    "NP",
    "RTNP",
    "TNPA",
    "TNPD",
    "TNPND",
    "VNP",
    "Attention",
    "AttentiveBlock",
    "ConvCNP",
    "ConvGNP",
    "ConvNP",
    "Keys",
    "Model",
    "ParticleMLP",
    "PostNormBlock",
    "PreNormBlock",
    "Prediction",
    "TaskDataset",
    "bayesian_aggregate",
    "exp_gaussian",
    "masked_mean",
    "mlp",
    "sigmoid_gaussian",
    "softplus_gaussian",
]
