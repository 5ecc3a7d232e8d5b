PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --constraints constraints.txt --editable
# Programs that `make tools` puts under .cache come last, behind the system's own.
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.cache/tools/bin:$(CURDIR)/.cache/debian

.PHONY: help demo test lint stack test-gpu bench faults generate install tools

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 10

demo: install ## Make a real and a forged sample, and scan both
	$(BIN)/python -m deploy.demo

test: lint tools ## Lint, check types and run the tests, on real Kafka and Redis
	$(BIN)/pytest $(ARGS)

lint: install ## Only the static checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

stack: ## Run Kafka on 127.0.0.1:9092 and Redis on 127.0.0.1:6379, until Ctrl-C
	@sh deploy/tools.sh java mvn redis-server
	@$(PYTHON) -m deploy.stack

test-gpu: install ## Check TensorRT and CUDA against eager PyTorch; a skip is a failure
	$(INSTALL) '.[dev,tensorrt]'
	FACESIFT_TEST_GPU=1 $(BIN)/pytest tests/gpu $(ARGS)

bench: install ## Measure speed against the yardsticks
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

faults: install ## 1,000 jobs and 20 streams through kills, freezes and restarts
	@sh deploy/tools.sh java mvn redis-server
	$(BIN)/python -m tests.delivery.fault_run $(ARGS)

generate: install ## Rewrite the JSON Schemas and docs/settings.md from the code
	$(BIN)/python -m docs.generate

install: .venv/installed ## Create .venv, with facesift and what its tests import

tools: ## Install the programs that the tests run, or name those that are missing
	@sh deploy/tools.sh java mvn redis-server
	@sh deploy/tools.sh || echo "The tests that need those will skip, or fail where CI=true."

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Run make with PYTHON set to Python 3.14.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) '.[dev]'
	@touch $@
