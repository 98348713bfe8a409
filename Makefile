PORT ?= $(or $(filter-out tcp://%,$(DTSERVE_PORT)),8000)
IMAGE ?= dtserve
DOCKER ?= docker
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -qq --disable-pip-version-check
TRAIN := $(BIN)/dtcore train examples/penguins.csv --store models --ignore year
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --fork-strategy fewest \
	--no-annotate --custom-compile-command 'make pins'
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq --no-install-recommends $(1)

.PHONY: help run test test-sql lint bench models image pins

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-8s %s\n", $$1, $$2 }' Makefile

run: .venv/.runtime ## serve models/ on 127.0.0.1; PORT=8000
	@printf '\nTry this in another terminal:\n\n'
	@printf "curl http://127.0.0.1:$(PORT)/predict -d '%s'\n\n" "$$(cat examples/penguin.json)"
	@exec $(BIN)/dtserve --store models --host 127.0.0.1 --port $(PORT)

test: .venv/.dev ## run the tests; ARGS goes to pytest
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-sql: .venv/.dev ## run the exported SQL on PostgreSQL and Spark too; installs and starts them
	$(INSTALL) --constraint constraints.txt --editable '.[dev,test-sql]'
	command -v pg_ctl || ls /usr/lib/postgresql/*/bin/pg_ctl || { $(call APT,postgresql); }
	command -v java || { $(call APT,default-jre-headless); }
	SQL_ENGINES='sqlite duckdb postgres spark' $(BIN)/pytest tests/export/sql $(ARGS)

lint: .venv/.dev ## check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev ## time training, predicting and serving beside the peers; needs Linux and wrk
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.predicting
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.serving --extras
	$(BIN)/python -m benchmarks.batches
	$(BIN)/python -m benchmarks.stalls
	$(BIN)/python -m benchmarks.features

# The model that is published first is the service's default.
models: .venv/.runtime ## replace the two example models with newly trained ones
	rm -rf models/penguins models/penguin-mass
	$(TRAIN) --target species --name penguins
	$(TRAIN) --target body_mass_g --name penguin-mass

image: ## build the container image; IMAGE=dtserve
	$(DOCKER) build --tag $(IMAGE) .

# The peers load a pickled tree, so they get our version of scikit-learn.
pins: | $(BIN)/pip ## pin what the dependency lists name; ARGS=--upgrade moves existing pins
	$(INSTALL) uv
	$(PIN) $(ARGS) --all-extras pyproject.toml --output-file constraints.txt
	for list in benchmarks/peers/*.in; do \
		grep ^scikit-learn== constraints.txt \
		| $(PIN) $(ARGS) $$list --constraint - --output-file $${list%.in}.txt || exit; \
	done

$(BIN)/pip:
	$(or $(PYTHON),$(error Found no Python 3.11 or later. Name one with PYTHON=/path/to/python)) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@touch .venv/.runtime $@
