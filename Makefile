# Every target sets up what it needs, in .venv and .cache. docs/contributing.md has the details.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin
TOOLS := .venv/.installed
PYTEST := -m pytest -q -n auto --dist worksteal
# `make test CORE=2.17` runs the unit and integration tests on that ansible-core.
TEST_TOOLS := $(if $(CORE),.cache/ansible-$(CORE)/.installed,$(TOOLS))
TEST_PYTHON := $(dir $(TEST_TOOLS))bin/python
EVERY_CORE := -m every_core tests/integration
# Makes each of the targets in turn, and then prints how long each took.
timed = @times=; for part in $(1); do \
	  began=$$(date +%s); $(MAKE) --no-print-directory $$part || exit; \
	  times="$$times $$part $$(($$(date +%s) - began))"; \
	done; printf '%-12s %4d s\n' $$times

.PHONY: demo check test lab tools namespaces root lint sanity pylint galaxy unit simulation integration cores privileged scenarios
.PHONY: dual-stack variants vm stress fuzz bench docs pins clean
.NOTPARALLEL:

# It uses your own ansible-core, or else installs only that.
demo: $(if $(shell PATH='$(PATH)'; command -v ansible-playbook),,.cache/demo/.installed)
	@PATH="$$PATH:$(CURDIR)/.cache/demo/bin" examples/demo/run.sh

check: namespaces
	$(call timed,tools lint unit)

# What needs neither root nor the lab.
test: namespaces
	$(call timed,tools lint unit simulation integration sanity)

# All the rest.
lab: root
	$(call timed,tools pylint galaxy cores privileged scenarios)

# These two say what is missing, before anything is installed.
namespaces:
	@$(PYTHON) tests/support/namespaces.py

root:
	@test "$$(id -u)" = 0 || { echo 'The lab needs root: run `sudo make lab`. `make test` does not.' >&2; exit 1; }

tools: $(TOOLS) $(TEST_TOOLS)

lint: $(TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PYTHONPATH=collections $(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	ANSIBLE_COLLECTIONS_PATH=collections $(BIN)/ansible-lint --offline

sanity: $(TOOLS) .cache/sanity/.installed
	tools/sanity.sh

pylint: $(TOOLS) .cache/sanity/.installed
	tools/sanity.sh pylint

galaxy: .cache/sanity/.installed
	tools/galaxy-import.sh

unit: $(TEST_TOOLS)
	$(TEST_PYTHON) $(PYTEST) tests/unit
	$(TEST_PYTHON) $(PYTEST) $(EVERY_CORE)

simulation: $(TEST_TOOLS)
	$(TEST_PYTHON) $(PYTEST) tests/simulation

integration: $(TEST_TOOLS)
	$(TEST_PYTHON) $(PYTEST) -m 'not every_core' tests/integration

# The oldest ansible-core, with modules on the oldest Python, and the newest ansible-core.
cores: .cache/core-oldest/.installed .cache/core-newest/.installed .cache/python-3.8/.installed
	KUBEHOSTS_NODE_PYTHON=$(CURDIR)/.cache/python-3.8/bin/python .cache/core-oldest/bin/python $(PYTEST) $(EVERY_CORE)
	.cache/core-newest/bin/python $(PYTEST) -m smoke tests/integration

# Where the lab can't run, its setup says why, and fails.
privileged: $(TOOLS)
	$(BIN)/python -m tools.lab setup
	$(BIN)/python -m pytest -q tests/privileged

scenarios: $(TOOLS)
	$(BIN)/python -m tools.lab test

dual-stack: $(TOOLS)
	$(BIN)/python -m tools.lab up
	$(BIN)/python -m tools.lab run pytest -v tests/dual_stack; status=$$?; $(BIN)/python -m tools.lab down; exit $$status

variants: $(TOOLS)
	$(BIN)/python -m tools.lab up
	$(BIN)/python -m tools.lab.variants && $(BIN)/python -m tools.lab run pytest -v tests/variants $(ARGS); \
	  status=$$?; $(BIN)/python -m tools.lab down; exit $$status

vm: $(TOOLS)
	$(BIN)/python -m tools.vm $(ARGS)

stress: $(TOOLS)
	KUBEHOSTS_HISTORIES=250 KUBEHOSTS_SEEDS=14,21,22,23,24,25,26,27,28,29,30,31 \
	  $(BIN)/python $(PYTEST) -rP tests/simulation/test_promises.py
	$(BIN)/python -m tools.stress
	@if [ "$$(id -u)" = 0 ]; then set -x; $(BIN)/python -m tools.stress.guard; \
	else echo "NOT RUN: the guard is stressed on a lab node, which needs root."; fi

fuzz: $(TOOLS)
	$(BIN)/uv pip install --quiet --python .venv --target .cache/fuzz atheris==3.0.0
	PYTHONPATH=collections:.cache/fuzz $(BIN)/python -m tools.fuzz -seed=1 -max_len=400 -runs=190000 \
	  -artifact_prefix=.cache/fuzz/

bench: $(TOOLS) .cache/core-oldest/.installed
	$(BIN)/python -m tools.bench $(ARGS)

docs: $(TOOLS)
	$(BIN)/python -m tools.reference >docs/reference.md

pins: $(TOOLS)
	for set in dev:3.11 sanity:3.11 oldest:3.11 newest:3.13; do \
	  $(BIN)/uv pip compile --quiet --upgrade --universal --no-header --no-annotate --python-version $${set#*:} \
	    requirements/$${set%:*}.in -o requirements/$${set%:*}.txt || exit; \
	done

.cache/demo/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint requirements/dev.txt ansible-core
	touch $@

clean:
	rm -rf .venv .cache

$(TOOLS): requirements/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint $< uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --requirement $<
	touch $@

.cache/sanity/.installed: requirements/sanity.txt | $(TOOLS)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --requirement $<
	touch $@

# From 2.20 on, ansible-core runs on no Python before 3.12.
CORE_PYTHON := .cache/python-$(if $(filter 2.1%,$(CORE)),3.11,3.13)
.cache/ansible-%/.installed: requirements/other-core.in $(CORE_PYTHON)/.installed
	$(BIN)/uv venv --quiet --clear --python $(CORE_PYTHON)/bin/python $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D) --requirement $< 'ansible-core~=$*.0'
	touch $@

.PRECIOUS: .cache/python-%/.installed
.cache/python-%/.installed: | $(TOOLS)
	$(BIN)/python -m tools.conda $(@D) python=$*
	touch $@

# The oldest ansible-core runs on no Python after 3.12, and the newest on none before 3.13.
.cache/core-oldest/.installed: .cache/python-3.11/.installed
.cache/core-newest/.installed: .cache/python-3.13/.installed
.cache/core-%/.installed: requirements/%.txt
	$(BIN)/uv venv --quiet --clear --python $(dir $(filter .cache/python-%,$^))bin/python $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D) --requirement $<
	touch $@
