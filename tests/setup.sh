#!/bin/sh
# Installs the lab's programs that are missing. What it cannot install it names, and the tests that need it are skipped.
set -u
cd "$(dirname "$0")/.." || exit 1
kube=$PWD/.build/kube
# The oldest PHP that the agent is checked against.
php74=$PWD/.build/php74

# Each Debian package, with a file that shows it is there.
missing_debian_packages() {
	while read -r package file; do
		ls $file >/dev/null 2>&1 || printf ' %s' "$package"
	done <<-LIST
		bird2 /usr/sbin/bird
		conntrack /usr/sbin/conntrack
		default-jre-headless /usr/bin/java
		dnsmasq-base /usr/sbin/dnsmasq
		frr /usr/lib/frr/bgpd
		frr-pythontools /usr/lib/frr/frr-reload.py
		haproxy /usr/sbin/haproxy
		iproute2 /sbin/ip
		keepalived /usr/sbin/keepalived
		nftables /usr/sbin/nft
		openbgpd /usr/sbin/bgpctl
		openssl /usr/bin/openssl
		php-cli /usr/bin/php
		php-xml /usr/lib/php/*/simplexml.so
		python3 /usr/bin/python3
		unbound /usr/sbin/unbound
		util-linux /usr/bin/setpriv
	LIST
}

missing_conda_packages() {
	while read -r package program; do
		(PATH=${KUBEBUILDER_ASSETS:-$kube/bin}:$PATH:$kube/bin && command -v "$program" >/dev/null) || printf ' %s' "$package"
	done <<-LIST
		etcd etcd
		kubernetes-client kubectl
		kubernetes-server kube-apiserver
		kubernetes-helm helm
		kubernetes-node kubeadm
		traefik traefik
	LIST
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install_debian_packages() {
	command -v apt-get >/dev/null && as_root true 2>/dev/null || return
	# The lab runs the daemons itself. This policy keeps the packages from starting them on the host.
	policy=/usr/sbin/policy-rc.d
	if [ ! -e $policy ]; then
		trap 'as_root rm -f $policy' EXIT
		trap 'exit 1' HUP INT TERM
		printf '#!/bin/sh\nexit 101\n' | as_root tee $policy >/dev/null
		as_root chmod 755 $policy
	fi
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" || return
	# Nor should they start at the next boot.
	for package in "$@"; do
		case $package in
		bird2) service=bird ;;
		frr | haproxy | keepalived | openbgpd | unbound) service=$package ;;
		*) continue ;;
		esac
		as_root systemctl disable "$service" >/dev/null 2>&1
	done
}

install_conda_packages() {
	prefix=$1
	shift
	installer=$(command -v micromamba || command -v mamba || command -v conda) || return
	if [ -d "$prefix/conda-meta" ]; then verb=install; else verb=create; fi
	"$installer" $verb --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

packages=$(missing_debian_packages)
[ -z "$packages" ] || install_debian_packages $packages
packages=$(missing_conda_packages)
[ -z "$packages" ] || install_conda_packages "$kube" $packages
[ -x "$php74/bin/php" ] || install_conda_packages "$php74" php=7.4.27

packages=$(missing_debian_packages)
[ -z "$packages" ] || echo "The lab lacks programs. On Debian, as root: apt-get install$packages"
packages=$(missing_conda_packages)
[ -z "$packages" ] || echo "The lab lacks programs. Put them on PATH, or: micromamba create -p .build/kube -c conda-forge$packages"
[ -x "$php74/bin/php" ] || echo "The lab lacks PHP 7.4: micromamba create -p .build/php74 -c conda-forge php=7.4.27"
[ "$(id -u)" = 0 ] || echo "The lab needs root for its namespaces. Without it, its tests are skipped."
exit 0
