PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
LOCK := requirements.lock

.PHONY: install demo test quick lint drill programs lock check-install

install: .venv/.installed

demo: install
	@$(BIN)/python docs/examples/demo/run.py --port $(PORT)

test: programs
	$(BIN)/pytest -n 2 --dist loadfile

quick: programs
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile \
		-m 'not (browser or drill or model or system)'

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

drill: programs
	$(BIN)/python -m tests.drill

# Keeps the pinned versions that still fit. To move one: make lock UPGRADE='-P torch'
lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' --output-file $(LOCK) $(UPGRADE)

check-install: .venv/.installed-dev
	$(BIN)/python -m tests.fresh_install

programs: .venv/.installed-dev
	$(BIN)/python -m tests.support.programs

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --constraint $(LOCK) uv

.venv/.installed: pyproject.toml $(LOCK) | $(BIN)/pip
	$(BIN)/pip install --no-compile --constraint $(LOCK) --editable '.[all]'
	@touch $@

.venv/.installed-dev: pyproject.toml $(LOCK) | $(BIN)/pip
	$(BIN)/pip install --no-compile --constraint $(LOCK) --editable '.[dev]'
	@touch $@ .venv/.installed
