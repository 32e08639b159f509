# Each target builds the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt
FAMILIES := online klr fpl
REPRODUCE := $(FAMILIES:%=reproduce-%)

.PHONY: demo test lint bench smoke reproduce $(REPRODUCE)
.NOTPARALLEL:

demo: $(VENV)/.run
	$(BIN)/benchctl online
	$(BIN)/benchctl klr --tune 4
	$(BIN)/benchctl fpl --tune 4 --tau 0.05

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/speed.md. PARTS="klr reader" measures only those again.
bench: $(VENV)/.bench
	$(BIN)/python -m tests.speed $(PARTS)

# These write docs/results.md, and resume where they stopped.
reproduce: $(REPRODUCE)

$(REPRODUCE): reproduce-%: $(VENV)/.run
	$(BIN)/python -m tests.reproduce $*

smoke: $(VENV)/.run
	$(BIN)/python -m tests.reproduce --smoke $(FAMILIES)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt uv

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.run
	$(INSTALL) -e '.[dev]'
	$(INSTALL) -e '.[upstream]' || echo "libsvm-official did not build, so its tests are skipped"
	@touch $@

$(VENV)/.bench: $(VENV)/.dev
	$(INSTALL) -e '.[upstream,bench]'
	@touch $@
