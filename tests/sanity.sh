#!/bin/sh
# Ansible's own checks, which want a real copy of the collection under ansible_collections/.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
copy=$scratch/ansible_collections/pfkube/edge
mkdir -p "$copy"
tar --create --exclude='./.*' --exclude=__pycache__ . | tar --extract --directory "$copy"
cd "$copy"
export ANSIBLE_COLLECTIONS_PATH="$scratch"

antsibull-docs lint-collection-docs --plugin-docs --validate-collection-refs=self . </dev/null
# The skipped tests download a script to install their own tools.
skipped="ansible-doc changelog import pep8 pylint runtime-metadata validate-modules yamllint"
python=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
ansible-test sanity --local --python "$python" $(printf -- '--skip-test %s ' $skipped) </dev/null
