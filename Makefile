PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist worksteal
OLDEST := .venv/oldest
RLLIB := .venv/rllib
WINDOWS := .venv/windows/.ready

# pip compiles no bytecode here, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-oldest test-rllib test-windows
.PHONY: install kernels gpu lint notebooks docs pages

demo: .venv/.train
	@run=runs/demo-$$(date +%Y%m%d-%H%M%S) && set -x && \
	$(BIN)/scopa train --minutes 1 --out $$run && \
	$(BIN)/scopa evaluate $$run --out $$run

test: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.all
	$(PYTEST) -m slow --durations 10

# The environments, the stored data and a tournament, on the oldest libraries that are allowed.
test-oldest: .venv/.all $(OLDEST)
	PYTHONPATH=$(OLDEST) EXPECT_OLDEST=1 $(BIN)/python -m pytest \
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

install: .venv/.all $(OLDEST) $(RLLIB)

kernels: .venv/.dev
	$(BIN)/python tests/warm_up.py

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
	$(BIN)/python -m pip install --quiet --no-compile --no-deps --target $@ --requirement $<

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

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train,dev]"
	@touch .venv/.train $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train,dev,distributed,examples,openspiel,cuda,onnx]"
	@touch .venv/.train .venv/.dev $@
