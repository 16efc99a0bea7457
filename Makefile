PYTHON ?= python3
BIN := .venv/bin
# The tests and benchmarks start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all lint bench docs constraints clean

demo: .venv/run-ready
	$(BIN)/domdrift demo

test: .venv/dev-ready
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: .venv/dev-ready .venv/scrapy/ready .venv/scrapy-2.8/ready .venv/scrapy-2.11/ready
	$(BIN)/pytest -q -n auto -m slow

test-all: test test-slow

# The environment of the scrapers that the tests run. Like a user's, it has no domdrift in it.
.venv/scrapy/ready: | $(BIN)/python
	$(PYTHON) -m venv .venv/scrapy
	.venv/scrapy/bin/pip install -q --disable-pip-version-check Scrapy beautifulsoup4 requests httpx pytest
	@touch $@

# Older releases of Scrapy, on the oldest Python that a scraper may have, if this machine has it.
.venv/scrapy-%/ready: | $(BIN)/python
	PYENV_VERSION=3.9 python3.9 -m venv $(@D) || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check 'Scrapy==$*.*' 'Twisted<23'
	@touch $@

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PAGES is a folder of page histories; by default the demo's sites are served.
bench: .venv/dev-ready .venv/urlwatch/bin/urlwatch .venv/scrapy/ready
	$(BIN)/python -m benchmarks.round $(PAGES) --urlwatch .venv/urlwatch/bin/urlwatch --scrapy .venv/scrapy/bin/python

.venv/urlwatch/bin/urlwatch: | $(BIN)/python
	$(PYTHON) -m venv .venv/urlwatch
	.venv/urlwatch/bin/pip install -q --disable-pip-version-check urlwatch

docs: .venv/dev-ready
	$(BIN)/python -m monitor.cli.reference > docs/commands.md

# Takes the newest versions that setup.cfg allows. Use Python 3.11, the oldest that we support, and then `make lint test-all`.
constraints:
	$(PYTHON) -m venv --clear .venv/newest
	.venv/newest/bin/pip install -q --disable-pip-version-check -e '.[dev]'
	echo '# The versions that the tests run with. `make constraints` writes this file.' > .venv/newest/constraints.txt
	.venv/newest/bin/pip freeze --exclude-editable >> .venv/newest/constraints.txt
	mv .venv/newest/constraints.txt constraints.txt

clean:
	rm -rf .venv build dist *.egg-info domdrift-demo

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# No constraints here: a newer Python may have no wheels of the tested versions.
.venv/run-ready: setup.cfg | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/dev-ready: setup.cfg constraints.txt | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@ .venv/run-ready
