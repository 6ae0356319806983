# Needs Python 3.11 or later, git and make. Set PYTHON to choose the interpreter.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: repro test quick lint schema

repro: .venv/installed
	"$(BIN)/dvc" repro
	@echo
	@"$(BIN)/sequester" status
	@echo
	@echo "The report is reports/report.html. To use dvc and sequester: source .venv/bin/activate"

test: .venv/installed-test
	"$(BIN)/python" -m compileall -q -j 0 src
	"$(BIN)/pytest" -q -n auto --dist loadfile --no-loadscope-reorder

quick: .venv/installed-test
	"$(BIN)/pytest" -q -n auto --dist worksteal -m "not end_to_end"

schema: .venv/installed
	"$(BIN)/python" -m sequester.schema.validation > docs/results.schema.json

lint: .venv/installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	@echo "Installing into .venv, which takes a minute or two the first time."
	"$(BIN)/python" -m pip install --quiet -c constraints.txt -e .
	@touch $@

# Little of what the extras add is ever imported, so it is not compiled in advance.
.venv/installed-test .venv/installed-dev: .venv/installed-%: .venv/installed
	"$(BIN)/python" -m pip install --quiet --no-compile -c constraints.txt -e '.[$*]'
	@touch $@
