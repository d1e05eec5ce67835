PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 3 --dist worksteal

.PHONY: bytecode demo test test-slow test-model lint bench

demo: .venv/installed
	$(BIN)/mayday demo

test: bytecode
	$(PYTEST) -m "not slow and not real_model"

test-slow: bytecode
	$(PYTEST) -m "slow and not real_model and not alone"
	$(BIN)/pytest -q -m alone

test-model: .venv/dev-installed
	$(BIN)/pytest -q -s -m real_model

# Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would compile Mayday anew.
bytecode: .venv/dev-installed
	@$(BIN)/python -m compileall -q mayday activities workflows temporal_client worker web cli

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev-installed
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Mayday needs Python 3.11 or newer; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed
