PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint bench fuzz screenshot

run: $(VENV)/ready-to-run
	$(BIN)/pse-console --sample

test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

lint: $(VENV)/ready-to-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled first, as an installed package is. `make bench ONLY=jobs` runs one module.
bench: $(VENV)/ready-to-test
	$(BIN)/python -m compileall -q console engine themes sample_cluster
	$(BIN)/python -m benchmarks $(ONLY)

# Minutes for each parser. `make fuzz ONLY=site_yaml` takes one.
fuzz: $(VENV)/ready-to-test
	$(INSTALL) '.[fuzz]'
	nice $(BIN)/python -m tests.fuzz $(ONLY)

screenshot: $(VENV)/ready-to-test
	$(BIN)/python -m tests.console.screenshot

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/ready-to-run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

$(VENV)/ready-to-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ $(VENV)/ready-to-run
