PYTHON_VERSION := $(file <.python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt
PAGE := services/jointwatch_services/static/index.html
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo install test lint test-cluster bench docs pins clean

demo: install
	@exec $(BIN)/jointwatch demo $(ARGS)

install: .venv/.plain

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd web && npm run --silent lint

test-cluster: .venv/.test
	$(BIN)/pytest -m cluster tests/cluster $(ARGS)

bench: .venv/.bench
	@test -n "$(B)" || { echo "Name a benchmark, as in: make bench B=store. docs/benchmarks.md lists them." >&2; exit 2; }
	@$(BIN)/python -m benchmarks.$(B) $(ARGS)

docs: install
	$(BIN)/jointwatch operators --markdown > docs/operators.md
	cd web && npm run --silent api

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) --extra deep --group bench \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

clean:
	rm -rf .venv web/node_modules $(dir $(PAGE)) dist

$(BIN)/uv:
	@$(PYTHON) --version | grep -qF ' $(PYTHON_VERSION).' || { echo "Jointwatch needs Python $(PYTHON_VERSION): install it, or set PYTHON" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

web/node_modules/.package-lock.json: web/package-lock.json
	cd web && npm ci --no-audit --no-fund --loglevel=error

$(PAGE): web/node_modules/.package-lock.json $(shell find web/src web/index.html -type f)
	cd web && npm run --silent build

.venv/.plain: pyproject.toml constraints.txt | $(BIN)/uv $(PAGE)
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q core operators workflows edge-agent services simulator
	@touch $@

.venv/.test: .venv/.plain
	$(INSTALL) --editable '.[deep]' --group test
	@touch $@

.venv/.bench: .venv/.test
	$(INSTALL) --group bench
	@touch $@
