PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
OLDEST := 1.2.2
OLD_GYMNASIUM := .venv/gymnasium-$(OLDEST)

.PHONY: demo test test-slow test-frameworks lint notebooks

demo: .venv/.train
	@run=runs/demo-$$(date +%Y%m%d-%H%M%S) && set -x && \
	$(BIN)/scopa train --minutes 1 --out $$run && \
	$(BIN)/scopa match $$run random --deals 5000 && \
	$(BIN)/scopa match $$run greedy --deals 5000

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 2 -m "not slow"

test-slow: .venv/.all
	$(BIN)/python -m pytest -m slow --ignore tests/frameworks

# Other libraries and the examples; then the Gymnasium tests again, on the oldest version allowed.
test-frameworks: .venv/.all $(OLD_GYMNASIUM)
	$(BIN)/python -m pytest tests/frameworks
	PYTHONPATH=$(OLD_GYMNASIUM) EXPECTED_GYMNASIUM=$(OLDEST) $(BIN)/python -m pytest \
		tests/agents/test_one_seat*.py tests/frameworks/test_gymnasium.py

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.dev
	$(BIN)/python notebooks/execute.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(OLD_GYMNASIUM): | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ gymnasium==$(OLDEST)

.venv/.train: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train]"
	@touch $@

.venv/.dev: .venv/.train
	$(INSTALL) --editable ".[train,dev]"
	@touch $@

.venv/.all: .venv/.dev
	$(INSTALL) --editable ".[train,dev,distributed,examples,openspiel]"
	@touch $@
