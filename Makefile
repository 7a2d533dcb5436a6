PYTHON ?= python3
TOOLS := .build/venv
DEMO := .build/core-newest
export LC_ALL := C.UTF-8
# The lab makes namespaces, which takes root. Without it, the lab tests are skipped.
AS_ROOT := $(shell [ "$$(id -u)" = 0 ] || ! sudo -n true 2>/dev/null || echo sudo --preserve-env=CI,PATH,KUBEBUILDER_ASSETS,LAB_PREFIXES)
WITH_TOOLS := env PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/.build/collections"
# Lab tests often wait for daemons, so one more worker than cores keeps the cores busy.
WORKERS := $(shell echo $$(( $$(getconf _NPROCESSORS_ONLN) + 1 )))

.PHONY: test test-newest unit lint generate demo lab bench setup

test: setup
	$(MAKE) -j2 lint .build/core-2.16/ready .build/core-2.18/ready .build/image/ready
	$(AS_ROOT) $(WITH_TOOLS) pytest -q -n $(WORKERS) --maxprocesses 4 --dist worksteal $(ARGS)

test-newest: setup
	rm -rf .build/core-newest
	$(MAKE) .build/core-newest/ready
	$(AS_ROOT) $(WITH_TOOLS) PFKUBE_CORES=newest pytest -q tests/integration/test_sync_playbook.py -k other_ansible_cores

unit: $(TOOLS)/ready
	$(WITH_TOOLS) pytest -q -n auto --maxprocesses 4 --dist worksteal tests/unit $(ARGS)

generate: $(TOOLS)/ready
	$(TOOLS)/bin/python tools/bundle_agent.py
	$(WITH_TOOLS) python tools/generate_roles.py

lint: $(TOOLS)/ready
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy
	$(TOOLS)/bin/lint-imports --no-cache --no-logo
	$(TOOLS)/bin/python tools/bundle_agent.py --check
	$(WITH_TOOLS) python tools/generate_roles.py --check
	tools/lint_php.sh
	$(WITH_TOOLS) ansible-lint --offline </dev/null
	$(WITH_TOOLS) tests/sanity.sh

demo: $(DEMO)/ready
	@env PATH="$(CURDIR)/$(DEMO)/bin:$$PATH" ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/.build/collections" examples/demo/run.sh $(ARGS)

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

# One series of ansible-core, with only what a user installs.
.build/core-%/ready: requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r requirements.txt \
		'ansible-core$(if $(filter newest,$*),,==$*.*)'
	$(PYTHON) tests/checkout.py
	touch $@

# What the Containerfile installs, in a clean folder.
.build/image/ready: requirements.txt deploy/Containerfile
	$(PYTHON) -m venv --clear $(@D)
	sed -n 's|/tmp/requirements|requirements|; s|^RUN pip install --no-cache-dir ||p' deploy/Containerfile \
		| xargs $(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile
	touch $@
