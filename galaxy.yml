---
namespace: pfkube
name: edge
version: 0.2.0
readme: README.md
authors:
  - The pfkube.edge maintainers
description: Make a stock pfSense firewall the DNS, proxy and BGP edge of bare-metal Kubernetes clusters
license:
  - GPL-3.0-or-later
tags:
  - networking
  - infrastructure
  - pfsense
  - kubernetes
  - haproxy
  - dns
  - bgp
# Galaxy requires this key. The project has no public home, so the address is a reserved one.
repository: https://git.example.org/pfkube/edge
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - agent
  - pyproject.toml
  - tests
  - tools
  - extensions/molecule
