PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long lint wind install develop

demo: install
	$(BIN)/shoalmap demo

test: develop
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m "not long"

test-long: develop
	$(BIN)/pytest --numprocesses 2 -m long

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p shoalmap
	$(BIN)/lint-imports

wind: .venv/wind
	test -e wind-turbine || $(BIN)/shoalmap init wind-turbine --example wind-turbine
	PYTHON=$(BIN)/python sh wind-turbine/install.sh
	$(BIN)/shoalmap run wind-turbine/study.yaml

install: .venv/base
develop: .venv/dev

.venv/base .venv/dev .venv/wind: .venv/%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	touch $@

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "shoalmap needs Python 3.14 or later: set PYTHON=")'
	$(PYTHON) -m venv .venv
