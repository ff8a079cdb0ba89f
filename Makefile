PYTHON ?= python3
BIN := .venv/bin
# uv resolves and unpacks LiteLLM's many dependencies far faster than pip.
UV_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --durations 10

# Without cached bytecode, each of the tests' many processes would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-ecosystem test-local lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Guardrail needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(UV_INSTALL) --compile-bytecode --editable '.[python]' || \
		$(BIN)/python -m pip install --quiet --editable '.[python]'
	$(BIN)/python -m compileall -q guardrail adapters
	@touch $@

.venv/dev-installed: .venv/installed
	$(UV_INSTALL) --editable '.[dev]' || $(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: install
	@$(BIN)/python examples/demo.py

test: .venv/dev-installed
	$(PYTEST) -m 'not slow and not ecosystem'

test-slow: .venv/dev-installed
	$(PYTEST) -m 'slow and not ecosystem'

test-ecosystem: .venv/dev-installed
	$(PYTEST) -m ecosystem

# Name a Python that has a CPU-only torch to be spared PyPI's, which brings CUDA on Linux.
LOCAL_PYTHON ?= $(BIN)/python
test-local: .venv/dev-installed
	$(BIN)/uv pip install --quiet --python $(LOCAL_PYTHON) --editable '.[local,study]' hypothesis pytest
	$(LOCAL_PYTHON) -m pytest --durations 5 tests/local

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/dev-installed
	@$(BIN)/python -m benchmarks
