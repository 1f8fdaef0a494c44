# `make lab` and `make test` are all that a user needs. Each builds .venv/ first.

CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3
# PyPI's torch for Linux brings several GB of CUDA libraries. Without an NVIDIA GPU, try this index first.
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

BIN := .venv/bin
READY := .venv/.ready
PINS := $(shell sed -n 's/^ *- \([a-z0-9-]*==[^ ]*\).*/\1/p' environment.yml)
TORCH := $(shell sed -n 's/^ *- pytorch=/torch==/p' environment.yml)

.PHONY: lab test test-full recordings

lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m workbench lessons notebooks -- $(LAB_ARGS)

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# Adds the slow tests: every notebook on a live model, and real Ollama and llama.cpp servers.
test-full: test
	$(BIN)/python -m pytest -m full

# Runs the notebooks on a live model, and renews their saved outputs and data/recordings/.
recordings: $(READY)
	$(BIN)/python notebooks/record.py

$(READY): environment.yml pyproject.toml
ifneq ($(CONDA),)
	rm -rf .venv
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --prefix "$(CURDIR)/.venv" --file environment.yml
	@if [ "$$(uname)" = Darwin ]; then "$(CONDA)" install --yes --prefix "$(CURDIR)/.venv" -c conda-forge faiss-cpu; fi
else
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "workbench needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv --clear .venv
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		$(BIN)/python -m pip install --retries 1 --index-url $(CPU_TORCH_INDEX) $(TORCH) \
		|| echo "No CPU build of torch at $(CPU_TORCH_INDEX); taking pip's default."; fi
	$(BIN)/python -m pip install $(TORCH) $(PINS) -e .
endif
	touch $@
