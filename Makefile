PYTHON ?= python3
VENV ?= .venv
DEVICE ?= cuda
BIN := $(VENV)/bin

# Packages are installed uncompiled, so the few modules that are used must be allowed to keep their bytecode.
unexport PYTHONDONTWRITEBYTECODE

# What reads and writes users' data, and a test or two of each other dependency.
LOWEST_FILES := calendars cells frames_and_grids output_cells outputs table_formats
LOWEST_TESTS := $(LOWEST_FILES:%=tests/applied/inputs/test_%.py) \
	tests/cli/test_commands.py::test_fit_and_predict_keep_every_cell_as_typed \
	tests/cli/test_commands.py::test_plot_draws_series_and_images \
	tests/applied/forecasts/test_demand.py::test_moving_holidays_are_learned_by_name_with_the_days_around_them \
	tests/applied/forecasts/test_demand.py::test_saved_forecasts_score_as_a_backtest_of_their_window_does \
	tests/test_formats.py::test_a_stored_model_keeps_its_kinds_its_levels_and_its_exposure \
	tests/test_integrations.py::test_a_pipeline_with_two_outputs \
	tests/applied/jobs/test_totals.py::test_a_years_total_is_its_known_months_plus_the_paths_of_the_rest

.PHONY: demo test test-lowest lint gpu results api pretrained

demo: $(VENV)/.installed
	$(BIN)/renyinp demo --out demo --overwrite

test: $(VENV)/.development
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The oldest jaxtyping starts too late to check shapes, so pytest's usual options are left out.
test-lowest: $(VENV)/.development $(VENV)/lowest/.installed
	PYTHONPATH=$(abspath $(VENV)/lowest) $(BIN)/pytest -q -o addopts= -k "not align" $(LOWEST_TESTS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This takes the torch that PYTHON has, since the development environment's is built for CPUs.
gpu:
	PYTHONPATH=src$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) benchmarks/gpu.py --device $(DEVICE)

results: $(VENV)/.installed
	$(BIN)/renyinp results results --out docs/results.md --plot docs/study.png --runs docs/runs.csv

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
$(VENV)/lowest/.installed: pyproject.toml | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install -q --no-compile --target $(@D) $$($(BIN)/python tools/lowest_versions.py)
	touch $@
