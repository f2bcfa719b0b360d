PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

.PHONY: demo lab test lint docs bench venv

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

docs: .venv/installed
	$(BIN)/python docs/reference/generate.py

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

# A .venv that works is kept. One with too old a Python, or that was left half made, is replaced.
venv:
	@$(BIN)/python $(IS_RECENT) 2>/dev/null && \
	{ test -e .venv/installed || test -e $(BIN)/pip || grep -qs '^uv ' .venv/pyvenv.cfg; } && exit; \
	fail() { printf '%s\n' "$$@" >&2; exit 1; }; \
	$(PYTHON) $(IS_RECENT) 2>/dev/null || fail \
		"dreamlab needs Python 3.11 or newer, but $(PYTHON) is $$($(PYTHON) --version 2>/dev/null || echo missing)." \
		"Install a newer one and name it: make $(or $(MAKECMDGOALS),demo) PYTHON=python3.12"; \
	$(PYTHON) -c 'import venv, ensurepip' 2>/dev/null || fail \
		"$(PYTHON) lacks the venv or ensurepip module, so it cannot make a virtual environment." \
		"On Debian and Ubuntu: sudo apt install python3-venv"; \
	rm -rf .venv; \
	$(PYTHON) -m venv .venv || { rm -rf .venv; fail "$(PYTHON) could not create .venv."; }

# A new .venv has a new pyvenv.cfg, so dreamlab is installed into it again.
.venv/pyvenv.cfg $(BIN)/python: venv ;

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	@echo "Installing into .venv. The first time takes a few minutes."
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q dreamlab
	@touch $@

.venv/installed-%: pyproject.toml .venv/pyvenv.cfg
	$(INSTALL) --editable '.[$*]'
	@$(BIN)/python -m compileall -q dreamlab
	@touch $@ .venv/installed
