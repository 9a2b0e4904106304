PYTHON ?= python3
BIN := .venv/bin
LOWEST_TESTS := tests/io tests/recommender/test_frames.py tests/server/test_api.py tests/server/test_store.py

.PHONY: demo test lint lowest reference clean

demo: .venv/installed
	$(BIN)/lreap demo

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The lower bounds in pyproject.toml, tried on the tests that lean most on libraries.
lowest:
	$(PYTHON) -m venv .venv-lowest
	grep -oE '"[][a-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed -E 's/\[.*\]//; s/>=/==/' \
		> .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --constraint .venv-lowest/constraints.txt \
		--editable '.[serve,postgres]' httpx hypothesis openpyxl polars pytest pytest-xdist
	.venv-lowest/bin/pytest -n auto --maxprocesses 4 --dist loadfile $(LOWEST_TESTS)

reference: .venv/installed
	$(BIN)/python docs/write_reference.py

clean:
	rm -rf .venv .venv-lowest .cache .mypy_cache .pytest_cache .ruff_cache .import_linter_cache dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
