PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench docs clean

demo: .venv/run-ready
	$(BIN)/domdrift demo

test: .venv/dev-ready
	$(BIN)/pytest -q -n auto

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PAGES is a folder of page histories; by default the demo's sites are served.
bench: .venv/dev-ready .venv/urlwatch/bin/urlwatch
	$(BIN)/python benchmarks/round.py $(PAGES) --urlwatch .venv/urlwatch/bin/urlwatch

.venv/urlwatch/bin/urlwatch: | $(BIN)/python
	$(PYTHON) -m venv .venv/urlwatch
	.venv/urlwatch/bin/pip install -q --disable-pip-version-check urlwatch

docs: .venv/dev-ready
	$(BIN)/python -m monitor.cli.reference > docs/commands.md

clean:
	rm -rf .venv build dist *.egg-info domdrift-demo

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/run-ready: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/dev-ready: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/run-ready
