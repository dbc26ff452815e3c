PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/demo.installed
	CRCSTREAM_MODELS="$${CRCSTREAM_MODELS:-models}" $(BIN)/crcstream demo

test: .venv/test.installed
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/test.installed .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/demo.installed
	$(BIN)/python -m crcstream.reference > docs/settings.md

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One for each extra: `make .venv/bench.installed` sets up the benchmarks.
.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
