#!/bin/sh
# Syncs the example manifests into a scratch copy of the example config.xml, twice.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp config.xml "$scratch"

sync() {
	PYTHONWARNINGS=ignore ansible-playbook pfkube.edge.sync -i localhost, -e @variables.yml -e pfsense_manifests=manifests \
		-e "pfsense_config_file='$scratch/config.xml'" "$@" </dev/null
}

echo "== First run, with --diff"
sync --diff
echo "== What that changed in config.xml"
diff -u config.xml "$scratch/config.xml" || true
cp "$scratch/config.xml" "$scratch/first.xml"
echo "== Second run"
sync
cmp "$scratch/first.xml" "$scratch/config.xml"
echo "== The second run left config.xml as it was, byte for byte."
