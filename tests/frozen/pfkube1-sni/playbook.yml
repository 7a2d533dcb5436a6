---
# 0.1.0 wrote the config.xml beside this with it.
- name: Route by SNI
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Save the routes
      pfkube.edge.transaction:
        config_file: "{{ file }}"
        owner: prod
        state: overridden
        config:
          - haproxy_backends:
              - {name: secure, servers: [{name: s1, address: 192.0.2.30, port: 443}]}
            haproxy_frontends:
              - {name: sni, type: https, listen: [{address: wan, port: 9443}]}
            haproxy_routes:
              - {host: shop.example.com, frontend: sni, backend: secure}
              - {host: "*.apps.example.com", frontend: sni, backend: secure}
