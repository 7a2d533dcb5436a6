---
# Against a copy of config.xml (pfsense_config_file) whose certificate is that of secret_file, this changes nothing.
- name: Use the public playbook
  ansible.builtin.import_playbook: pfkube.edge.sync

- name: Use the modules and lookups that came with 0.2.0
  hosts: prod
  gather_facts: false
  tasks:
    - name: Alias
      pfkube.edge.aliases:
        owner: office
        config:
          - {name: printers, members: [192.0.2.41]}

    - name: Port forward
      pfkube.edge.port_forwards:
        owner: office
        config:
          - name: print
            interface: wan
            protocol: tcp
            destination_address: wan
            destination_port: "9100"
            target: printers
            target_port: 9100

    - name: Certificates
      pfkube.edge.certificates:
        owner: prod
        scope: ingress
        state: gathered
      register: certificates

    - name: The return values and lookups
      ansible.builtin.assert:
        that:
          - certificates.gathered | map(attribute='name') | sort == ['prod_placeholder', 'prod_shop_shop']
          - pfsense_sync_result.reload_reasons == {}
          - pfsense_sync_result.skips | selectattr('cause', 'eq', 'paused') | list | length == 2
          - query('pfkube.edge.traefik_routes') | map(attribute='name') | list == ['blog']
          - query('pfkube.edge.dns_endpoints') | length == 1
          - query('pfkube.edge.gateways') == []
