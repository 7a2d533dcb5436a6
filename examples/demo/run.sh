#!/bin/sh
# Syncs the example manifests into a scratch copy of the example config.xml, twice. --xml shows the file's diff too.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp config.xml "$scratch"
cp -R manifests "$scratch"
cp load-balancer.yml "$scratch/manifests"
python3 ../../playbooks/files/self_signed.py shop storefront shop.example.com api.example.com \
	>"$scratch/manifests/secret.json"

# Prints the lines of the summary, or all that Ansible said if it fails.
sync() {
	ANSIBLE_NOCOLOR=1 ANSIBLE_STDOUT_CALLBACK=default ansible-playbook pfkube.edge.sync -i localhost, -e @variables.yml \
		-e "pfsense_manifests='$scratch/manifests' pfsense_config_file='$scratch/config.xml'" \
		</dev/null >"$scratch/output" 2>&1 || { cat "$scratch/output" >&2; exit 1; }
	sed -n '/^Owner /,/^The target is a file/p' "$scratch/output" >"$scratch/summary"
}

echo "== A pending LoadBalancer, an Ingress with its certificate, a Service with a name, and two nodes"
sync
cat "$scratch/summary"
if [ "${1:-}" = --xml ]; then diff -u config.xml "$scratch/config.xml" || true; fi
cp "$scratch/config.xml" "$scratch/first.xml"
sync
cmp "$scratch/first.xml" "$scratch/config.xml"
echo "== A second run leaves config.xml as it is, byte for byte"
head -n 1 "$scratch/summary"
