PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, each test worker and each hook would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-runtimes lint bench soak fuzz

demo: .venv/installed
	$(BIN)/oathkeeper demo

test: .venv/installed-test
	$(BIN)/pytest -q -n 3

test-runtimes: .venv/installed-dev
	$(BIN)/python -m tests.runtimes $(ARGS)

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

fuzz: .venv/installed-dev
	$(BIN)/pip install -q atheris
	$(BIN)/python -m benchmarks.fuzz $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[test]'
	touch .venv/installed $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch .venv/installed .venv/installed-test $@
