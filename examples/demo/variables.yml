---
pfsense_owner: demo

pfsense_dns_enabled: true
pfsense_dns_domains: [example.com]

pfsense_ingress_enabled: true
pfsense_ingress_frontends: [lan-http]
pfsense_ingress_controller_service: kube-system/traefik

pfsense_bgp_enabled: true
pfsense_bgp_peer_group: metallb
pfsense_bgp_cluster_asn: 64513
pfsense_bgp_prefixes: [198.51.100.0/24]
