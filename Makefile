PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS := dask,demo,hdf5,lint,recipe,test,zarr
NATIVE := pyproject.toml CMakeLists.txt $(wildcard bindings/*.*) $(shell find csrc -type f)
C_FILES = $(shell find csrc fuzz -name '*.[ch]')

.PHONY: setup demo test lint format clean

setup: $(VENV)/installed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$(EXTRAS)]'
	touch $@

demo: setup
	$(BIN)/python scripts/demo.py

test: setup
	PATH="$(abspath $(BIN)):$$PATH" pytest $(TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/mypy

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(C_FILES)

clean:
	rm -rf $(VENV) build dist
