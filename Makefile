PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-quick test-servers test-oldest-server test-pythons lint docs wheel weights

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/suffice demo $(if $(IMAGES),--images "$(IMAGES)") $(if $(PORT),--port $(PORT))

# Two processes share the tests that need a Label Studio, and often wait for it. A third starts on the rest.
test: install
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 3 --dist loadgroup

test-quick: install
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 -m 'not (server or browser or slow)'

ON_A_SERVER := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -m server $(addprefix tests/label_studio/, \
	test_contract.py test_deployment.py test_gateways.py test_main_job.py::test_from_connect_to_export_and_disconnect)

test-oldest-server: install
	$(ON_A_SERVER) --studio 1.13.1 --with postgresql

# docs/contributing.md says where PostgreSQL, nginx and SeaweedFS come from.
test-servers: test-oldest-server
	$(ON_A_SERVER) --studio 1.20.0
	$(ON_A_SERVER)
	$(ON_A_SERVER) --with postgresql --with s3 --with nginx

QUICK_IN = uv venv --clear --python $(1) build/python && \
	uv pip install --python build/python --resolution $(2) --constraint constraints.txt --editable '.[cvat,dask]' && \
	uv pip install --python build/python cvat-cli hypothesis playwright psutil pycocotools pytest pytest-xdist && \
	OMP_WAIT_POLICY=PASSIVE build/python/bin/pytest --numprocesses 2 -m 'not (server or browser or slow)'

test-pythons:
	$(call QUICK_IN,3.12,highest)
	$(call QUICK_IN,3.13,highest)
	$(call QUICK_IN,3.11,lowest-direct)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

wheel: install
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

# Rebuilds everything trained that the package ships. docs/model-card.md describes DATA and INSTANCES.
weights: install
	$(if $(and $(DATA),$(INSTANCES)),,$(error Give both data folders: make weights DATA=path INSTANCES=path))
	$(BIN)/python benchmarks/fit_boxes.py "$(DATA)" "$(INSTANCES)"
	$(BIN)/python benchmarks/fit_confidence.py "$(DATA)" "$(INSTANCES)"
	mkdir -p build && $(BIN)/python benchmarks/fit_clicks.py "$(DATA)" build/click-windows.npz
	$(BIN)/suffice train $(foreach set,iis msrc icoseg pascal_s msra_b,"$(DATA)/$(set)") \
		--from-scratch --no-propose --engine grabcut --engine sam2 -o backend/suffice/forecast/weights
