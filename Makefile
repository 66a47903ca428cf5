PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest

.PHONY: demo test test-quick test-lowest lint calibrate search gallery bench reference manual

demo: .venv/.installed
	$(BIN)/trailwise demo

test: .venv/.installed-dev
	$(BIN)/pytest -q

test-quick: .venv/.installed-dev
	$(BIN)/pytest -q -m 'not slow'

# Numba keeps one cache beside the source, which two versions of it would overwrite in turn.
test-lowest: $(LOWEST)/.installed
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/pytest -q

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

calibrate search gallery bench reference manual: .venv/.installed-dev
	$(BIN)/python -m studies.$@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev,spark]'
	touch $@

$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	grep -oE '[a-z0-9-]+>=[0-9.]+' $< | sed 's/>=/==/' > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt --editable '.[test,spark]'
	touch $@
