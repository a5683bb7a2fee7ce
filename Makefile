PYTHON ?= python3
BIN := .venv/bin
# Installs into the environment $(1). With UV set to uv's path, as in .ci/run, that takes a tenth of pip's time.
install = $(if $(UV),$(UV) pip install --python $(1)/bin/python,$(1)/bin/python -m pip install --disable-pip-version-check) --quiet
PIP := $(call install,.venv) --compile --constraint constraints.txt
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal
CLIENTS := .tools/gpuhunt-0.1.34 .tools/dstack-0.22.5 .tools/skypilot-0.14.1

.PHONY: demo run test test-all test-programs lint tools bench constraints

demo: .venv/installed  ## A sample catalog, with no network or key.
	@$(BIN)/catalog demo

run: .venv/installed  ## Poll the clouds into the default store. Exit status 3 means that some of them failed.
	@$(BIN)/catalog collect || [ $$? -eq 3 ]
	@$(BIN)/catalog query --sort price-per-gpu --limit 10 || [ $$? -eq 3 ]

test: .venv/installed-dev
	$(PYTEST) -m "not recorded and not programs and not slow"

test-all: .venv/installed-dev  ## Also the slow tests, and those on ../shared and other programs, which skip where those are absent.
	$(PYTEST) -rs

test-programs: .venv/installed-dev  ## Only what test-all adds. WITHOUT=recorded leaves out the tests on ../shared.
	$(PYTEST) -rs -m "(recorded or programs or slow)$(if $(WITHOUT), and not $(WITHOUT))"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict gpuhunt_catalog providers
	$(BIN)/lint-imports

tools: $(CLIENTS) .tools/conda .tools/python .tools/azurite  ## The programs for test-all, except Chromium. Needs micromamba and npm.

bench: .venv/installed-dev .tools/gpuhunt-0.1.34  ## ONLY=query,commit picks some.
	$(PYTHON) -m venv --clear .tools/installed
	$(call install,.tools/installed) --compile --constraint constraints.txt ".[serve]"
	$(BIN)/python -m benchmarks $(ONLY)

constraints:
	$(PYTHON) -m venv --clear .tools/latest
	.tools/latest/bin/pip install --quiet --editable ".[dev]"
	{ head -n 1 constraints.txt; .tools/latest/bin/pip freeze --exclude-editable; } > .tools/constraints.txt
	mv .tools/constraints.txt constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name it: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[gcp,nebius]"
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	@touch $@ .venv/installed

# Each client has an environment of its own, since their dependencies clash with ours and with each other's.
$(CLIENTS): .tools/%:
	$(PYTHON) -m venv --clear $(if $(UV),--without-pip) $@
	$(call install,$@) $(if $(findstring gpuhunt,$*),--compile) "$(subst dstack,dstack[server],$(subst -,==,$*))" || { rm -rf $@; exit 1; }

.tools/conda:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge minio-server actionlint

.tools/azurite:
	npm install --silent --no-package-lock --prefix $@ azurite@3.33.0 || { rm -rf $@; exit 1; }

.tools/python:  # The newest.
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.15
