# `make run` and `make test` install what they need into .venv first.
PYTHON ?= python3
# More extras for `make test` and `make lint`, such as EXTRAS=postgres,chronos.
EXTRAS ?=
# Passed to `driftline serve` or to pytest, such as ARGS="--port 9000".
ARGS ?=

BIN := .venv/bin
comma := ,
DEV := dev$(if $(EXTRAS),$(comma)$(EXTRAS))
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: run install test lint constraints

run: install
	$(BIN)/driftline serve $(ARGS)

install: .venv/installed

test: .venv/installed-$(DEV)
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/installed-$(DEV) build/typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy

# Pins all that pyproject.toml needs, and keeps existing pins unless ARGS=--upgrade. The CUDA
# libraries are left to the build of torch that asks for them.
constraints: .venv/installed-$(DEV)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)
	grep -Ev '^(cuda|nvidia|triton)' constraints.txt > .venv/constraints.txt
	mv .venv/constraints.txt constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "driftline needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	@touch $@ .venv/installed

# The folders are installed under `driftline`, by an import hook that mypy cannot follow.
build/typing:
	mkdir -p $@/driftline
	for package in models service migrations; do ln -s ../../../$$package $@/driftline/$$package; done
