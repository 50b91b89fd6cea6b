"""The research half stands alone."""

import json
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import json, sys
from renyinp import cli

folder = sys.argv[1]
assert cli.run(["train", "--model", "np", "--data", "rbf", "--steps", "1", "--particles", "2", "--out", folder]) == 0
assert cli.run(["evaluate", folder, "--tasks", "2"]) == 0
print(json.dumps({name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())}))
"""
MOST_LINES = 11_000


def test_train_and_evaluate_load_no_application_and_few_lines(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], capture_output=True, text=True, check=True)
    loaded = json.loads(done.stdout.splitlines()[-1])
    assert loaded.keys().isdisjoint({"renyinp.applied", "pandas", "matplotlib", "sklearn", "holidays"})
    ours = [Path(path) for name, path in loaded.items() if name.partition(".")[0] == "renyinp"]
    assert sum(len(path.read_bytes().splitlines()) for path in ours) <= MOST_LINES
