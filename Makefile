PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-quick lint docs wheel weights

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/suffice demo $(if $(IMAGES),--images "$(IMAGES)")

# Two processes share the tests that need a Label Studio, and often wait for it. A third starts on the rest.
test: install
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 3 --dist loadgroup

test-quick: install
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 -m 'not (server or browser or slow)'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

wheel: install
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

# Rebuilds everything trained that the package ships. docs/training.md describes DATA.
weights: install
	$(if $(DATA),,$(error Give the data folder: make weights DATA=path))
	$(BIN)/python benchmarks/fit_confidence.py "$(DATA)"
	mkdir -p build && $(BIN)/python benchmarks/fit_clicks.py "$(DATA)" build/click-windows.npz
	$(BIN)/suffice train $(foreach set,iis msrc icoseg pascal_s msra_b,"$(DATA)/$(set)") \
		--from-scratch --engine grabcut --engine sam2 -o backend/suffice/forecast/weights
