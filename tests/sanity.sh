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

# Called directly, these two need no download. validate-modules knows no filters.
tools=$(python -c 'import ansible_test; print(*ansible_test.__path__)')/_util/controller/sanity
version=$(sed -n 's/^version: //p' galaxy.yml)
validate() {
    python "$tools/validate-modules/validate.py" --arg-spec --collection ansible_collections/pfkube/edge \
        --collection-version "$version" "$@" </dev/null
}
validate --plugin-type module plugins/modules/*.py
validate --plugin-type lookup plugins/lookup/*.py
# It reports by printing, and always exits with 0.
findings=$(python "$tools/code-smell/runtime-metadata.py" meta/runtime.yml </dev/null)
[ -z "$findings" ] || { echo "$findings"; exit 1; }

# The skipped tests download a script to install their own tools.
skipped="ansible-doc changelog import pep8 pylint runtime-metadata validate-modules yamllint"
python=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
ansible-test sanity --local --python "$python" $(printf -- '--skip-test %s ' $skipped) </dev/null
