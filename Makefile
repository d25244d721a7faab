PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test lint demo bench docs clean

test: $(VENV)/.dev compile
	$(BIN)/python -m pytest -q -n auto $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.installed compile
	@$(BIN)/python docs/examples/demo.py

bench: $(VENV)/.dev compile
	@test -n "$(DATA)" || { echo "Usage: make bench DATA=folder (see docs/benchmarks.md)"; exit 2; }
	$(BIN)/python -m benchmarks "$(DATA)" $(ARGS)

docs: $(VENV)/.installed
	$(BIN)/python docs/generate.py

clean:
	rm -rf $(VENV) dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

# An installed wheel comes compiled. A checkout must be too, or every start would compile it again.
.PHONY: compile
compile: $(VENV)/.installed
	@$(BIN)/python -m compileall -q goldenfish

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "goldenfish needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e '.[dev]'
	@touch $@
