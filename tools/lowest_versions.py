"""Prints a pin for the lowest declared version of each dependency, so that CI can test that the bounds are true."""

import tomllib
from pathlib import Path

# The lowest torch is a download of gigabytes, so development keeps to the one in constraints.txt.
SKIPPED = {"torch"}

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"]:
    name, version = requirement.split(">=")
    if name not in SKIPPED:
        print(f"{name}=={version}")
