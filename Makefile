PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

UNMARKED := -m "not sockets and not node and not java and not weakened and not proofs and not installs and not lowest"
COMMAND_TESTS := tests/cli tests/processes tests/workbench

.PHONY: demo test commands lint conformance simulation proofs archaeology installs lowest wine pages pins clean

demo: .venv/runtime
	$(BIN)/legacy-bridge demo

# The experiments measure real seconds, so they run alone, after the rest.
test: .venv/dev
	$(BIN)/pytest -q -n auto $(UNMARKED) $(addprefix --ignore=,$(COMMAND_TESTS))
	$(BIN)/pytest -q -m "sockets and not archaeology" experiments

commands: .venv/dev
	$(BIN)/pytest -q -n auto $(UNMARKED) $(COMMAND_TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: .venv/dev
	npm ci --prefix .ci/node --ignore-scripts --no-audit --no-fund --loglevel error
	$(BIN)/pytest -q -m "node or java"

simulation: .venv/dev
	$(BIN)/pytest -q -n auto -m weakened experiments/simulation

# They mostly wait, so they get more workers than there are cores.
proofs: .venv/dev
	$(BIN)/pytest -q -n 8 -m proofs tests/processes

# One worker waits on the stand-in's ceiling while the others explore the other services.
archaeology: .venv/dev
	$(BIN)/pytest -q -n 3 --dist loadgroup -m archaeology experiments/archaeology

# They often wait for the registry, so they get more workers than there are cores.
installs: .venv/dev
	$(BIN)/pytest -q -n 4 -m installs tests/installs

lowest: .venv/dev
	$(BIN)/pytest -q -m lowest tests/installs

wine:
	tests/windows/wine.sh

pages: .venv/runtime
	$(BIN)/python -m docs.regenerate
	$(BIN)/python wsdl/regenerate.py

pins:
	$(BIN)/uv pip compile --quiet setup.cfg --extra dev --universal --python-version 3.11 --no-header --no-annotate -o constraints.txt

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/runtime: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/dev: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/runtime
