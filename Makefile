PYTHON ?= python3
BIN := .venv/bin
# Most tests wait on a broker, so a few more workers than cores is quickest.
WORKERS ?= 3

.PHONY: install demo test bench accuracy soak

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/storywire demo

test: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal

# Both need corpora; see docs/accuracy.md.
DATA ?= ../shared/data
bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks.speed $(DATA)

accuracy: .venv/.installed-bench
	$(BIN)/python -m benchmarks.accuracy $(DATA)

soak: .venv/.installed-dev
	$(BIN)/python -m benchmarks.soak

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
