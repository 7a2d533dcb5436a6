---
all:
  hosts:
    prod:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    pfsense_owner: prod
    pfsense_manifests: ["{{ inventory_dir }}/manifests.yml", "{{ secret_file }}"]
    pfsense_strict: true
    pfsense_events: true
    pfsense_metrics_file: "{{ secret_file | dirname }}/pfkube.prom"
    pfsense_haproxy_enabled: true
    pfsense_haproxy_always_reload: false
    pfsense_dns_enabled: true
    pfsense_dns_domains: [example.com]
    pfsense_dns_sources: [ingresses, services, gateways, dns_endpoints, traefik_routes]
    pfsense_ingress_enabled: true
    pfsense_ingress_sources: [ingresses, traefik_routes]
    pfsense_ingress_secret_namespaces: [shop]
    pfsense_ingress_create_frontends:
      - name: web
        listen: [{address: wan, port: 8080}, {address: wan address, port: 8443, tls: true}]
        redirect_to_https: true
        pass_rule: true
      - {name: sni, type: https, listen: [{address: lan, port: 8443}]}
    pfsense_ingress_controllers:
      - {name: outer, classes: [traefik], default: true, service: traefik/traefik, frontends: [web, sni]}
    pfsense_services_enabled: true
    pfsense_services_class: pfsense.org/edge
    pfsense_services_pools:
      - {name: lan, interface: lan, addresses: [192.0.2.200-192.0.2.203], pass_rule: true}
