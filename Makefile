# Each target sets up what it needs in .venv.
PREFERRED := python$(shell cat .python-version)
PYTHON ?= $(shell $(PREFERRED) -c '' 2>/dev/null && echo $(PREFERRED) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-quick figures lab bench coverage scale

demo: .venv/core
	$(BIN)/metricval demo

test: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest

test-quick: .venv/test
	$(BIN)/pytest --numprocesses auto -m 'not slow and not download'

figures: .venv/core
	$(BIN)/python figures/gallery.py

lab: .venv/notebooks
	$(BIN)/jupyter lab notebooks

# REPORTS may name a table of real reports with a column "findings".
bench: .venv/bench
	$(BIN)/python -m benchmarks.resampling
	$(BIN)/python -m benchmarks.metrics $(REPORTS)

coverage: .venv/core
	$(BIN)/python -m benchmarks.coverage

scale: .venv/core
	$(BIN)/python -m benchmarks.scale

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: PACKAGE := .
.venv/test: PACKAGE := .[neural,cluster,cross-check,judge,meteor,radeval,test]
.venv/notebooks: PACKAGE := .[notebooks]
.venv/bench: PACKAGE := .[neural,test,bench]
.venv/core .venv/test .venv/notebooks .venv/bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '$(PACKAGE)'
	touch $@
