# Luigi 3.8 does not install on Python 3.14. The first of these that is in the range is taken.
IN_RANGE := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c '$(IN_RANGE)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin

.PHONY: demo lint quick test docs benchmark

demo: .venv/installed
	$(BIN)/refcat demo

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@# Tests start many processes, and where PYTHONDONTWRITEBYTECODE is set each would compile the source again.
	$(BIN)/python -m compileall -q refcat tasks

quick: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --quick -rfE --ignore tests/operations

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

docs: .venv/installed
	$(BIN)/python docs/generate.py

benchmark: .venv/installed-dev
	$(if $(CORPUS),,$(error name a fatcat release export: make benchmark CORPUS=releases.json.gz))
	$(BIN)/python -m benchmarks speed "$(CORPUS)"

$(BIN)/pip:
	@$(or $(PYTHON),false) -c '$(IN_RANGE)' || { \
	echo 'refcat needs Python 3.11, 3.12 or 3.13: install one, or name it with make PYTHON=/path/to/python' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: setup.cfg constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
