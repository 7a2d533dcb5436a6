---
pfsense_owner: demo

pfsense_dns_enabled: true
pfsense_dns_domains: [example.com]

pfsense_ingress_enabled: true
pfsense_ingress_create_frontends:
  - {name: https, listen: [{address: lan, port: 8443, tls: true}]}
pfsense_ingress_secret_namespaces: [shop]
pfsense_ingress_controller_service: kube-system/traefik

pfsense_services_enabled: true
pfsense_services_pools:
  - {name: lan, interface: lan, addresses: [192.0.2.200-192.0.2.220]}

pfsense_bgp_enabled: true
pfsense_bgp_peer_group: metallb
pfsense_bgp_cluster_asn: 64513
pfsense_bgp_prefixes: [198.51.100.0/24]
