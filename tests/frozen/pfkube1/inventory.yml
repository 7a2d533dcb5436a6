---
kube_control_plane:
  hosts:
    n1: {ip: 192.0.2.11}
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    loadbalancer_apiserver: {address: 192.0.2.100, port: 6443}
    apiserver_loadbalancer_domain_name: k8s.example.com
    pfsense_owner: prod
    pfsense_manifests: "{{ inventory_dir }}/manifests.yml"
    pfsense_strict: true
    pfsense_allow_mass_delete: false
    pfsense_adopt_kpc: false
    pfsense_dns_enabled: true
    pfsense_dns_wildcards: true
    pfsense_ingress_enabled: true
    pfsense_ingress_frontends: [lan-http]
    pfsense_ingress_backend: traefik
    pfsense_ingress_allowed_frontends: [wan-http]
    pfsense_ingress_allowed_backends: []
    pfsense_ingress_hostless_rules: true
    pfsense_ingress_create_frontends:
      - {name: wan-http, listen: [{address: wan, port: 80}]}
    pfsense_services_enabled: true
    pfsense_services_addresses: [lan]
    pfsense_services_allowed_ports: [5433]
    pfsense_bgp_enabled: true
    pfsense_bgp_peer_group: metallb
    pfsense_bgp_cluster_asn: 64513
    pfsense_bgp_prefixes: [198.51.100.0/24]
    pfsense_apiserver_enabled: true
    pfsense_apiserver_interface: lan
    pfsense_apiserver_pass_rule: true
