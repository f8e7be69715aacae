PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The torch that the shipped bundle was trained with.
TORCH ?= torch==2.13.0
SHIPPED := runtime/volery/policy/shipped
export ORT_DISABLE_TELEMETRY := 1

BENCHES := $(addprefix bench-,speed grids estimation flights safety pgl-qmix ag-drl ablation hil commands)

.PHONY: demo test warm-up lint install install-site install-train bundle lock image-test fleet-test bench $(BENCHES) clean

demo: install
	$(BIN)/volery demo

test: install
	$(MAKE) -j 2 lint warm-up
	$(BIN)/pytest -q -n 2 -m "not realtime"
	$(BIN)/pytest -q -n 3 -m realtime

# It only fills a cache, while pip may still be at work beside it. So its failure is left for the tests to find.
warm-up: install
	-$(BIN)/python tests/warm_up.py

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.base
install-site: $(VENV)/.site
install-train: $(VENV)/.train

# Retrain and export the shipped bundle.
bundle: install-train
	$(BIN)/volery train configs/recipes/route.yaml --out runs/route
	$(BIN)/volery export runs/route --out $(SHIPPED)
	$(BIN)/volery train configs/recipes/actor.yaml --out runs/actor
	$(BIN)/volery export runs/actor --out $(SHIPPED)

lock: install
	$(BIN)/pip install -q uv
	echo "# The image's libraries. Remake this with: make lock" > deploy/requirements.txt
	$(BIN)/uv pip compile -q pyproject.toml --python-version 3.11 --python-platform aarch64-manylinux_2_36 \
		--only-binary :all: --generate-hashes --no-header --no-annotate >> deploy/requirements.txt

# These two need root on Debian, and install its packages.
image-test: $(VENV)/.rigs
	$(BIN)/pytest -q -s rigs/test_image.py $(ARGS)

fleet-test: $(VENV)/.rigs
	$(BIN)/python rigs/workshop.py
	unshare --net --mount $(BIN)/pytest -q -x rigs/test_fleet.py $(ARGS)

$(VENV)/.rigs: $(VENV)/.base
	apt-get update -q
	apt-get install -qy --no-install-recommends mmdebstrap debian-archive-keyring podman buildah runc \
		systemd-container openssh-client iproute2 nftables
	$(BIN)/pip install -q pytest
	touch $@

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

$(VENV)/.site: $(VENV)/.base
	$(BIN)/pip install -q -e '.[site]'
	touch $@

$(VENV)/.train $(VENV)/.test $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install -q '$(TORCH)' -e '.[$*]'
	touch $@

clean:
	rm -rf $(VENV) dist
