PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test bench accuracy

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/storywire demo

test: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# Both need corpora; see docs/benchmarks.md.
DATA ?= ../shared/data
bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.speed $(DATA)

accuracy: .venv/.installed-bench
	$(BIN)/python -m benchmarks.accuracy $(DATA)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Storywire needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[$*]'
	touch $@
