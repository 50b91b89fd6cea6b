PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint results api pretrained

demo: $(VENV)/.installed
	$(BIN)/renyinp demo --out demo --overwrite

test: $(VENV)/.development
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: $(VENV)/.installed
	$(BIN)/renyinp results results --out docs/results.md

api: $(VENV)/.development
	$(BIN)/python tools/api_reference.py > docs/api.md

pretrained: $(VENV)/.installed
	model=$$($(BIN)/renyinp train --config recipes/pretrained.toml --out runs/pretrained) && \
		cp "$$model" src/renyinp/trained/weights/pretrained.safetensors

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/.installed
