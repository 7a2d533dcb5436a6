PYTHON ?= python3
TOOLS := .build/venv
DEMO := .build/demo-venv
export LC_ALL := C.UTF-8
# The lab makes namespaces, which takes root. Without it, the lab tests are skipped.
AS_ROOT := $(shell [ "$$(id -u)" = 0 ] || ! sudo -n true 2>/dev/null || echo sudo --preserve-env=CI,PATH,KUBEBUILDER_ASSETS)
WITH_TOOLS := env PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/.build/collections"

.PHONY: test lint demo lab bench setup

test: lint setup
	$(AS_ROOT) $(WITH_TOOLS) pytest -q -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(TOOLS)/ready
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy
	$(WITH_TOOLS) ansible-lint --offline </dev/null

demo: $(DEMO)/ready
	@env PATH="$(CURDIR)/$(DEMO)/bin:$$PATH" ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/.build/collections" examples/demo/run.sh

lab: setup
	$(AS_ROOT) $(WITH_TOOLS) python -m tests.lab $(ARGS)

bench: setup
	$(AS_ROOT) $(WITH_TOOLS) python -m tests.bench $(ARGS)

setup: $(TOOLS)/ready
	tests/setup.sh

$(TOOLS)/ready: requirements.txt tests/requirements.txt
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	$(PYTHON) tests/checkout.py
	touch $@

$(DEMO)/ready: requirements.txt
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install --quiet --disable-pip-version-check ansible-core -r requirements.txt
	$(PYTHON) tests/checkout.py
	touch $@
