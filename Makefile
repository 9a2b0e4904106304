PYTHON ?= python3
BIN := .venv/bin
LOWEST_TESTS := tests/io tests/recommender/test_frames.py tests/server/test_api.py tests/server/test_store.py

# Installs into the environment $1. UV may name that program, which is much quicker than pip.
install = $(if $(UV),$(UV) pip install --python $1,$1/bin/python -m pip install) --quiet

.PHONY: demo test lint lowest reference clean

demo: .venv/installed
	$(BIN)/lreap demo

# Work stealing keeps neighbouring tests, which share fitted models, in one process.
# Idle BLAS threads spin, and would take the other workers' cores.
test: lint
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The lower bounds in pyproject.toml, tried on the tests that lean most on libraries.
# Two versions of numba would overwrite each other's kernels in one cache.
lowest: .venv-lowest/installed
	NUMBA_CACHE_DIR="$${NUMBA_CACHE_DIR:-.venv-lowest}/lowest" \
		.venv-lowest/bin/pytest -p no:cacheprovider -m "not hypothesis" $(LOWEST_TESTS)

reference: .venv/installed
	$(BIN)/python docs/write_reference.py

clean:
	rm -rf .venv .venv-lowest .cache .mypy_cache .pytest_cache .ruff_cache .import_linter_cache dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(call install,.venv) --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(call install,.venv) --editable '.[dev]'
	touch $@ .venv/installed

.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	grep -oE '"[][a-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed -E 's/\[.*\]//; s/>=/==/' \
		> .venv-lowest/constraints.txt
	$(call install,.venv-lowest) --constraint .venv-lowest/constraints.txt \
		--editable '.[serve,postgres]' httpx hypothesis openpyxl polars pytest
	touch $@
