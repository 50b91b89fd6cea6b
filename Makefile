PYTHON ?= python3
VENV ?= .venv
DEVICE ?= cuda
BIN := $(VENV)/bin

# Packages are installed uncompiled, so the few modules that are used must be allowed to keep their bytecode.
unexport PYTHONDONTWRITEBYTECODE

TABLE_TESTS := calendars cells checkpoint commands formats frames_and_grids integrations output_cells outputs table_formats tables totals
NOT_THE_SLOW_ONES := not plugin and not demo and not tune and not scikit_learns and not every_model and not resumes

.PHONY: demo test test-lowest lint gpu results api pretrained

demo: $(VENV)/.installed
	$(BIN)/renyinp demo --out demo --overwrite

test: $(VENV)/.development
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The oldest jaxtyping starts too late to check shapes, so pytest's usual options are left out.
test-lowest: $(VENV)/lowest/.installed
	PYTHONPATH=$(abspath $(VENV)/lowest) $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -o addopts= \
		-k "$(NOT_THE_SLOW_ONES)" $(TABLE_TESTS:%=tests/test_%.py) \
		tests/test_demand.py::test_moving_holidays_are_learned_by_name_with_the_days_around_them

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This takes the torch that PYTHON has, since the development environment's is built for CPUs.
gpu:
	PYTHONPATH=src$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) benchmarks/gpu.py --device $(DEVICE)

results: $(VENV)/.installed
	$(BIN)/renyinp results results --out docs/results.md --plot docs/study.png

api: $(VENV)/.development
	$(BIN)/python tools/api_reference.py > docs/api.md

pretrained: $(VENV)/.installed
	$(BIN)/python recipes/forecaster.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/.installed

# These go in front of the development environment, which supplies torch and the test tools.
$(VENV)/lowest/.installed: $(VENV)/.development
	rm -rf $(@D)
	$(BIN)/pip install -q --no-compile --target $(@D) $$($(BIN)/python tools/lowest_versions.py)
	touch $@
