PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := requirements-dev.lock

.PHONY: test test-quick test-lowest test-harnesses test-wine lint demo bench docs lock clean

test: $(VENV)/.dev compile
	$(BIN)/python -m pytest -q -n auto $(ARGS)

# For the everyday loop: every package, without the tests that are marked as slow.
test-quick: $(VENV)/.dev compile
	$(BIN)/python -m pytest -q -n auto -m "not slow and not long" $(ARGS)

# The quick tests, with each dependency at the lowest version that pyproject.toml allows.
test-lowest: $(BIN)/uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(VENV)-lowest
	$(BIN)/uv pip install -q --python $(VENV)-lowest --resolution lowest-direct -e '.[live,mcp,semantic]'
	$(BIN)/uv pip install -q --python $(VENV)-lowest hypothesis jsonschema pytest pytest-xdist
	$(VENV)-lowest/bin/python -m pytest -q -n auto -m "not slow and not long" $(ARGS)

# The real harnesses, against a scripted model. It needs Linux and Node, and is no part of `make test` or of CI.
test-harnesses: $(VENV)/.dev compile .harnesses/.installed
	$(BIN)/python -m tests.real_harnesses.namespace $(ARGS)

# The store's tests with a Windows Python under Wine. It too is no part of `make test` or of CI.
test-wine: $(VENV)/.dev
	$(BIN)/python -m tests.wine $(ARGS)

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
	$(BIN)/python docs/generate_plugin.py

# After changing a dependency. ARGS=--upgrade moves every version on.
lock: $(BIN)/uv
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -o $(LOCK) $(ARGS)

clean:
	rm -rf $(VENV) $(VENV)-lowest .harnesses dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

# An installed wheel comes compiled. A checkout must be too, or every start would compile it again.
.PHONY: compile
compile: $(VENV)/.installed
	@$(BIN)/python -m compileall -q goldenfish

$(VENV)/.installed: pyproject.toml $(LOCK)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "goldenfish needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c $(LOCK) -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/python -m pip install -q -c $(LOCK) -e '.[dev]'
	@touch $@

$(BIN)/uv: | $(VENV)/.installed
	$(BIN)/python -m pip install -q uv

# With --ignore-scripts, no install script starts a harness outside the tests' isolation.
.harnesses/.installed: tests/real_harnesses/package.json
	mkdir -p .harnesses
	cp $< .harnesses/
	npm install --prefix .harnesses --ignore-scripts --no-audit --no-fund
	@touch $@
