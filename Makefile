PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-slow lint

demo: .venv/.train
	@run=runs/demo-$$(date +%Y%m%d-%H%M%S) && set -x && \
	$(BIN)/scopa train --minutes 1 --out $$run && \
	$(BIN)/scopa match $$run random --deals 5000 && \
	$(BIN)/scopa match $$run greedy --deals 5000

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 2 -m "not slow"

test-slow: .venv/.all
	$(BIN)/python -m pytest -m slow

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.train: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train]"
	@touch $@

.venv/.dev: .venv/.train
	$(INSTALL) --editable ".[train,dev]"
	@touch $@

.venv/.all: .venv/.dev
	$(INSTALL) --editable ".[train,dev,distributed]"
	@touch $@
