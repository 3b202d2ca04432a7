PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/installed
	@mkdir -p build
	$(BIN)/spanwright train spans examples/train.conll --dev examples/dev.conll -o build/recipes.sw
	$(BIN)/spanwright evaluate build/recipes.sw examples/test.conll
	$(BIN)/spanwright annotate -m build/recipes.sw examples/recipe.txt
	$(BIN)/spanwright annotate --text "Maria Lopez flew from Chicago to Berlin."

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/run.py $(DATA) $(ARGS)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
