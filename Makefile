PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-ecosystem lint bench

install: .venv/installed

# uv resolves and unpacks LiteLLM's many dependencies far faster than pip.
.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Guardrail needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable . \
		|| $(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]' \
		|| $(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: install
	@$(BIN)/python examples/demo.py

test: .venv/dev-installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m 'not ecosystem'

test-ecosystem: .venv/dev-installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m ecosystem

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/dev-installed
	$(BIN)/python -m benchmarks
