"""Sample paths and the chain rule, on a network that is an exact GP, so that the right answers are known."""

import pytest
import torch
from helpers import narrow, small_run
from torch import nn

from renyinp import InputError, Run, TrainedModel, evaluate
from renyinp.extend import Gaussian, ModelConfig, NeuralProcess, Particles, Points
from renyinp.training.data.gp import Hyperparameters, exact_posterior
from renyinp.training.paths import blocks

RUN = Run(
    model="cnp",
    data={"name": "rbf", "length": (0.5, 0.5), "scale": (1, 1), "sizes": {"max_context": 30, "max_points": 33}},
)
KNOWN = Hyperparameters(*torch.tensor([0.5, 1, 1]).double().view(3, 1, 1, 1))


class ExactGP(NeuralProcess):
    def __init__(self):
        super().__init__()
        self.unused = nn.Parameter(torch.zeros(()))

    def forward(self, context, query, noise, guide=None):
        mean, covariance = exact_posterior(RUN.data, KNOWN, context, query.x)
        return Particles.from_prior(Gaussian(mean[None], covariance.diagonal(dim1=1, dim2=2).sqrt()[None, ..., None]))


EXACT = TrainedModel(RUN, ExactGP(), 0, 0.0)


def test_the_chain_rule_gives_the_exact_joint_likelihood():
    chained, exact = evaluate(EXACT, tasks=60, autoregressive=True), evaluate("exact-gp", RUN.data, tasks=60)
    assert chained.autoregressive_ll == pytest.approx(exact.joint_ll, abs=1e-4)
    assert chained.autoregressive_ll_se == pytest.approx(exact.joint_ll_se, abs=1e-4)
    assert chained.autoregressive_ll > chained.joint_ll + 0.05


# The longer query is past what is fed back, so most of it is drawn in one block.
@pytest.mark.parametrize("points", [12, 50])
def test_paths_have_the_posteriors_mean_and_covariance(points):
    known_x, known_y, x = torch.tensor([[-1.0], [0.8]]), torch.tensor([[0.5], [-1.0]]), torch.linspace(-2, 2, points)
    paths = EXACT.sample(known_x, known_y, x, 1500)[..., 0]
    context = Points(known_x[None], known_y[None], torch.ones(1, 2, 1, dtype=torch.bool))
    mean, covariance = (part[0] for part in exact_posterior(RUN.data, KNOWN, context, x[None, :, None]))
    torch.testing.assert_close(paths.mean(0), mean[:, 0], atol=0.1, rtol=0)
    torch.testing.assert_close(paths.T.cov(), covariance, atol=0.12, rtol=0)
    differences = torch.eye(points).double().diff(dim=0)
    torch.testing.assert_close(paths.diff().var(0), (differences @ covariance @ differences.T).diag(), atol=0, rtol=0.2)


def test_blocks_cover_every_point_once():
    assert [point for block in blocks(300) for point in range(300)[block]] == list(range(300))


@pytest.mark.parametrize("name", ModelConfig.members)
def test_every_model_gives_seeded_paths_and_a_chained_score(name):
    run = small_run(narrow(name), {"name": "rbf", "sizes": {"max_context": 5, "max_points": 8}})
    model, x = TrainedModel(run, run.build(), 0, 0.0), torch.linspace(-1, 1, 20)
    paths = model.sample([0.3], [1], x, 3)
    assert paths.shape == (3, 20, 1) and len(paths.unique()) == 60
    assert paths.equal(model.sample([0.3], [1], x, 3)) and not paths.equal(model.sample([0.3], [1], x, 3, seed=1))
    assert model.sample([], [], [], 2).shape == (2, 0, 1)
    assert -10 < evaluate(model, tasks=4, particles=3, autoregressive=True).autoregressive_ll < 1.8


def test_too_many_paths_are_refused():
    with pytest.raises(InputError, match="count must be from 1"):
        EXACT.sample([0], [0], [1], 10**9)
