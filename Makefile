PYTHON ?= python3
BIN := .venv/bin
SOURCES := app flows acquisitions adapters surrogates study examples

# The editable install is a tree of links, so it is made again whenever a file is added or removed.
FILES := $(firstword $(shell find $(SOURCES) \( -name __pycache__ -o -name '*.results' \) -prune -o -print | sort | cksum))
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict --editable

.PHONY: demo test lint wind install develop

demo: install
	$(BIN)/shoalmap demo

test: develop
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p shoalmap
	$(BIN)/lint-imports

wind: .venv/wind-$(FILES)
	test -e wind-turbine || $(BIN)/shoalmap init wind-turbine --example wind-turbine
	PYTHON=$(BIN)/python sh wind-turbine/install.sh
	$(BIN)/shoalmap run wind-turbine/study.yaml

install: .venv/base-$(FILES)
develop: .venv/dev-$(FILES)

.venv/%-$(FILES): pyproject.toml | $(BIN)/pip
	$(INSTALL) '.$(if $(filter base,$*),,[$*])'
	rm -f .venv/$*-*
	touch $@

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "shoalmap needs Python 3.11 or later: set PYTHON=")'
	$(PYTHON) -m venv .venv
