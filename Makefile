PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
OLDEST := .venv/oldest
RLLIB := .venv/rllib
WINDOWS := .venv/windows/.ready

.PHONY: demo test test-slow test-frameworks test-oldest test-rllib test-windows
.PHONY: gpu lint notebooks docs pages

demo: .venv/.train
	@run=runs/demo-$$(date +%Y%m%d-%H%M%S) && set -x && \
	$(BIN)/scopa train --minutes 1 --out $$run && \
	$(BIN)/scopa evaluate $$run --out $$run

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 2 -m "not slow"

test-slow: .venv/.all
	$(BIN)/python -m pytest -m slow --ignore tests/frameworks

test-frameworks: .venv/.all
	$(BIN)/python -m pytest tests/frameworks

# The environments, the stored data and a tournament, on the oldest libraries that are allowed.
test-oldest: .venv/.all $(OLDEST)
	PYTHONPATH=$(OLDEST) EXPECT_OLDEST=1 $(BIN)/python -m pytest --numprocesses 2 \
		tests/product/test_oldest.py tests/env/test_aec.py tests/env/test_observations.py \
		tests/agents/test_pickles.py tests/agents/test_one_seat*.py tests/frameworks/test_gymnasium.py

test-rllib: .venv/.dev $(RLLIB)
	PYTHONPATH=$(abspath $(RLLIB)) $(BIN)/python -m pytest tests/frameworks/test_rllib.py

# The quick tests and two tutorials under Wine. Needs x86-64 Debian or Ubuntu, and micromamba.
test-windows: $(WINDOWS)
	tests/wine.sh -m pytest --numprocesses 2 -m "not slow"
	tests/wine.sh -m pytest tests/product/test_pages.py -k "examples_run and tutorials and not train"

# Needs a GPU, and a CUDA build of torch.
gpu: .venv/.dev
	$(INSTALL) --editable ".[cuda,peers]" "jax[cuda13]"
	$(BIN)/python -c "import scopa_env; scopa_env.BatchEnv(1, device='cuda')"
	$(BIN)/python -m pytest tests/train/test_gpu.py
	$(BIN)/python benchmarks/gpu.py

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/python docs/tools/build_site.py

pages: .venv/.dev
	$(BIN)/cog -r -U -I benchmarks README.md docs/*.md docs/reference/*.md
	$(BIN)/python benchmarks/leaderboard.py

notebooks: .venv/.dev
	$(BIN)/python notebooks/execute.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(OLDEST): constraints-oldest.txt | $(BIN)/python
	rm -rf $@
	$(BIN)/python -m pip install --quiet --no-deps --target $@ --requirement $<

# RLlib pins an older Gymnasium, so it has a folder of its own.
$(RLLIB): constraints.txt | $(BIN)/python
	rm -rf $@
	grep -v '^gymnasium==' constraints.txt > $@.txt
	$(BIN)/python -m pip install --quiet --no-compile --constraint $@.txt --target $@ "ray[rllib]"

$(WINDOWS): pyproject.toml constraints.txt tests/wine.sh | $(BIN)/python
	tests/wine.sh --set-up
	@touch $@

.venv/.train: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train]"
	@touch $@

.venv/.dev: .venv/.train
	$(INSTALL) --editable ".[train,dev]"
	@touch $@

.venv/.all: .venv/.dev
	$(INSTALL) --editable ".[train,dev,distributed,examples,openspiel,cuda,onnx]"
	@touch $@
