import runpy
from typing import NamedTuple

import jaxtyping
import pytest
import torch
from helpers import ROOT
from hypothesis import settings

from renyinp import cli
from renyinp.applied.tables.fit import members
from renyinp.extend import ModelConfig

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Tests run in several processes, whose threads would only compete.
torch.set_num_threads(1)

# This imports the applications' networks, so that every contract covers them too.
ModelConfig.choices()

# The documented example is then held to every contract that the package's own parts are.
runpy.run_path(str(ROOT / "examples" / "own_parts.py"), run_name="own_parts")


# These call the layers and the mathematics directly. The others only run the same ones many times over.
CHECKED = {
    f"test_{name}"
    for name in [
        "bound",
        "convolutional",
        "default_model",
        "intervals",
        "layers",
        "model_contract",
        "objectives",
        "pooled_gp",
        "scores",
        "speed",
    ]
}


def pytest_runtest_setup(item):
    jaxtyping.config.update("jaxtyping_disable", item.path.stem not in CHECKED)
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RENYINP_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture
def untrained_baseline(monkeypatch):
    """For tests that never look at the baseline, whose GPs take a fifth of a fit."""
    fit_gps = members.fit_gps
    monkeypatch.setattr(members, "fit_gps", lambda gps, *rest: gps[0].flexible and fit_gps(gps, *rest))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Runs a command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = cli.run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
