PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs benchmark

demo: .venv/installed
	$(BIN)/refcat demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

docs: .venv/installed
	$(BIN)/python -m refcat.verify.manual > docs/rules.md

benchmark: .venv/installed-dev
	$(if $(CORPUS),,$(error name a fatcat release export: make benchmark CORPUS=releases.json.gz))
	$(BIN)/python -m benchmarks speed "$(CORPUS)"

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
