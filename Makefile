PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet

.PHONY: demo lab test lint bench

demo: .venv/installed
	$(BIN)/dreamlab demo

lab: .venv/installed
	$(BIN)/dreamlab lab

test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. The first time takes a few minutes."
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q dreamlab
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	@$(BIN)/python -m compileall -q dreamlab
	@touch $@ .venv/installed
