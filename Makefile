PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The torch that the shipped bundle was trained with.
TORCH ?= torch==2.13.0
SHIPPED := runtime/volery/policy/shipped
export ORT_DISABLE_TELEMETRY := 1

BENCHES := $(addprefix bench-,speed grids estimation flights safety pgl-qmix ag-drl ablation hil)

.PHONY: demo test lint install install-train bundle bench $(BENCHES) clean

demo: install
	$(BIN)/volery demo

test: lint
	$(BIN)/python tests/warm_up.py
	$(BIN)/pytest -q -n 2 -m "not realtime"
	$(BIN)/pytest -q -n 3 -m realtime

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.base
install-train: $(VENV)/.train

# Retrain and export the shipped bundle.
bundle: install-train
	$(BIN)/volery train configs/recipes/route.yaml --out runs/route
	$(BIN)/volery export runs/route --out $(SHIPPED)
	$(BIN)/volery train configs/recipes/actor.yaml --out runs/actor
	$(BIN)/volery export runs/actor --out $(SHIPPED)

bench: $(BENCHES)

$(BENCHES): bench-%: $(VENV)/.bench
	$(BIN)/python benchmarks/$(subst -,_,$*).py $(ARGS)

bench-ag-drl: runs/ippo/bundle

runs/ippo/bundle: | $(VENV)/.bench
	$(BIN)/volery train configs/recipes/ippo.yaml --out runs/ippo
	$(BIN)/volery export runs/ippo

$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.train $(VENV)/.test $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install -q '$(TORCH)' -e '.[$*]'
	touch $@

clean:
	rm -rf $(VENV) dist
