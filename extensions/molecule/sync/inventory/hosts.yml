---
kube_control_plane:
  hosts:
    n1:
      ip: 192.0.2.11
  vars:
    loadbalancer_apiserver: {address: 192.0.2.100, port: 6443}
    apiserver_loadbalancer_domain_name: k8s.example.com
    pfsense_owner: prod
    pfsense_dns_domains: [example.com]
    pfsense_haproxy_enable: true
    pfsense_apiserver_interface: lan
    pfsense_services_addresses: [lan]
    pfsense_services_allowed_ports: [5432]
    pfsense_ingress_controller_service: shop/traefik
    pfsense_ingress_create_frontends:
      - name: http
        listen: [{address: wan, port: 80}]
    pfsense_bgp_enable_daemon: true
    pfsense_bgp_firewall_asn: 64512
    pfsense_bgp_peer_group: metallb
    pfsense_bgp_cluster_asn: 64513
    pfsense_bgp_prefixes: [198.51.100.0/24]
