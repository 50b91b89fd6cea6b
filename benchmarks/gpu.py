"""All that must be known of a GPU, in about ten minutes and one file.

    python benchmarks/gpu.py [--out gpu.md]
    python benchmarks/gpu.py --device cpu       # a rehearsal, with few steps

Each part runs in a process of its own, with a limit on its time, so a crash or a hang in one costs no other.
The file is written again after each. The exit status is 1 if any part failed.
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import torch

import renyinp
from renyinp.applied.models import as_model
from renyinp.training.devices import choose_device, describe_hardware

ROOT = Path(__file__).parents[1]
STACK = 15
PAPER_MS = {"np": 11, "anp": 17}
"""A step of the paper's own runs on RBF, from its Table 7."""


def check_tables(device: str, steps: int) -> bool:
    """A GPU draws other random numbers, so two fits are only alike. One model must predict the same on both."""
    table = renyinp.elnino()
    history, later = table[table.year <= 1995], table[table.year > 1995]
    new, models, crps = later.assign(sst=later.sst.where(later.month <= 4)), [], []
    for where in ("cpu", device):
        began = time.perf_counter()
        models.append(renyinp.fit(history, task="year", x="month", y="sst", steps=steps, device=where))
        took = time.perf_counter() - began
        crps.append(renyinp.score(models[-1], later, device=where).set_index("method").crps["model"])
        print(f"fit on {where}: {took:.0f} s, with a CRPS of {crps[-1]:.4f}")
    moved = as_model(models[1], "cpu")
    places = [next(each.network.parameters()).device.type for each in (moved, models[1])]
    print("the fitted model is compared on {} and on {}".format(*places))
    is_sound = places == ["cpu", choose_device(device).type]
    is_sound &= abs(crps[1] / crps[0] - 1) < 0.1
    for name, model, columns in (
        ("the fitted model", models[1], {}),
        ("pretrained", "pretrained", {"task": "year", "x": "month", "y": "sst"}),
    ):
        here, there = (renyinp.predict(model, new, device=where, **columns) for where in ("cpu", device))
        results = [column for column in here if column.startswith("sst_")]
        gap = np.abs((there[results] - here[results]).to_numpy() / here[["sst_std"]].to_numpy()).max()
        print(f"predict with {name}: the devices differ by at most {gap:.2g} stds")
        is_sound &= gap < 0.01
    return bool(is_sound)


def time_a_stack(device: str, model: str, steps: int) -> bool:
    found = renyinp.bench(model, stack=STACK, steps=steps, rounds=2, precision="bfloat16", device=device)
    print(found.round(3).to_string(index=False))
    print(f"A step of one run has {PAPER_MS[model] / found.ms[0]:.0f} times the paper's speed.")
    return True


def gpu_test_files() -> list[str]:
    """Other tests import the extras, and pytest runs nothing if it can't collect every file that it is given."""
    return [
        str(path) for path in sorted(ROOT.glob("tests/**/test_*.py")) if "pytest.mark.gpu" in path.read_text("utf-8")
    ]


def run_part(title: str, command: list[str], limit: int) -> tuple[bool, str]:
    began = time.perf_counter()
    try:
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=limit)
        outcome, printed = "failed" if done.returncode else "passed", done.stdout
    except subprocess.TimeoutExpired as stopped:
        outcome, printed = "ran out of time", stopped.stdout or b""
    text = printed.decode(errors="replace").strip()
    return outcome == "passed", f"## {title}: {outcome}, in {time.perf_counter() - began:.0f} s\n\n```\n{text}\n```\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, default=Path("gpu.md"))
    parser.add_argument("--part", choices=["tables", *PAPER_MS], help="run only this, in this process")
    given = parser.parse_args()
    try:
        device = choose_device(given.device)
    except renyinp.InputError as error:
        parser.error(str(error))
    is_rehearsal = device.type == "cpu"
    if given.part:
        warnings.simplefilter("ignore", renyinp.Notice)
        if given.part == "tables":
            return not check_tables(given.device, 10 if is_rehearsal else 100)
        return not time_a_stack(given.device, given.part, 1 if is_rehearsal else 256)

    tests = [*gpu_test_files(), *(["-k", "plain_adam and cpu"] if is_rehearsal else ["-m", "gpu"])]
    itself = [sys.executable, str(Path(__file__).resolve()), "--device", given.device, "--part"]
    # Each has its limit in seconds. Most of a stack's time is the compiler's.
    parts = [
        ("The GPU tests", [sys.executable, "-m", "pytest", "-q", "--tb=short", "-o", "addopts=", *tests], 180),
        ("fit and predict, against the CPU's", [*itself, "tables"], 160),
        *((f"A stack of {STACK} of {model}", [*itself, model], 240) for model in PAPER_MS),
    ]
    sections, outcomes = [f"# {describe_hardware(device)}, with torch {torch.__version__}\n"], []
    for part in parts:
        passed, section = run_part(*part)
        print(section, flush=True)
        outcomes.append(passed)
        sections.append(section)
        given.out.write_text("\n".join(sections), encoding="utf-8")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
