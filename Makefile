PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: install demo test lint drill programs

install: .venv/.installed

demo: install
	$(BIN)/thali score docs/examples/complaints.csv
	@BIN=$(BIN) PORT=$(PORT) sh docs/examples/serve-demo.sh

test: programs
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

drill: programs
	$(BIN)/python -m tests.drill

programs: .venv/.installed-dev
	$(BIN)/python -m tests.support.programs

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --no-compile --editable '.[all]'
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --no-compile --editable '.[dev]'
	@touch $@ .venv/.installed
