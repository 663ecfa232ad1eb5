# Everything installs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint bench

demo: .venv/.has-xarray
	$(BIN)/likelymap demo -o demo --overwrite

test: .venv/.has-test
	$(BIN)/python -m pytest

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.has-%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
