---
# Against copies of config.xml (pfsense_config_file) and openbgpd.xml (legacy_file), this changes nothing.
- name: Use the public playbook
  ansible.builtin.import_playbook: pfkube.edge.sync

- name: Use the public roles, modules, lookups and filter
  hosts: kube_control_plane
  gather_facts: false
  module_defaults:
    group/pfkube.edge.firewall:
      config_file: "{{ pfsense_config_file }}"
  roles:
    - pfkube.edge.pfsense_dns
    - pfkube.edge.pfsense_services
    - pfkube.edge.pfsense_ingress
    - pfkube.edge.pfsense_bgp
    - pfkube.edge.pfsense_apiserver
  tasks:
    - name: Unbound
      pfkube.edge.unbound_overrides:
        owner: office
        state: overridden
        flap_limit: 3
        config:
          - {name: laser.example.com, addresses: [192.0.2.41], aliases: [print.example.com], description: Second floor}

    - name: Dnsmasq
      pfkube.edge.dnsmasq_overrides:
        owner: office
        state: replaced
        config:
          - {name: laser.example.com, addresses: [192.0.2.41, "2001:db8::41"]}

    - name: Backend
      pfkube.edge.haproxy_backends:
        owner: office
        config:
          - {name: wiki, redispatch: true, servers: [{name: s1, address: 192.0.2.30, port: 8081}]}

    - name: Frontend
      pfkube.edge.haproxy_frontends:
        owner: office
        config:
          - {name: wiki, listen: [{address: lan, port: 8080}], default_backend: wiki}

    - name: FRR
      pfkube.edge.frr_peers:
        owner: office
        config:
          - {peer: 203.0.113.10, remote_as: 64496, accept_prefixes: [0.0.0.0/0]}

    - name: OpenBGPD, with an owner that is too long for its field
      pfkube.edge.openbgp_peers:
        config_file: "{{ legacy_file }}"
        owner: the-cluster-in-the-basement
        cluster_id: 0b6f1a52-7c1d-4e0a-9d55-2f6a3c8e4b71
        state: overridden
        config:
          - {peer: nodes, remote_as: 64513}
          - {peer: 192.0.2.11, peer_group: nodes, source: Node/n1}

    - name: Virtual IP
      pfkube.edge.virtual_ips:
        owner: office
        config:
          - {address: 192.0.2.101, interface: lan}

    - name: Rule
      pfkube.edge.firewall_rules:
        owner: office
        config:
          - {name: wiki, interface: lan, destination_address: 192.0.2.1, destination_port: "8080"}

    - name: Read back
      pfkube.edge.transaction:
        state: gathered
        config:
          - {scope: dns, unbound_overrides: []}
        owner: prod
      register: published

    - name: Report
      pfkube.edge.info:
      register: firewall

    - name: The return values, lookups and filter
      ansible.builtin.assert:
        that:
          - published.gathered.unbound_overrides | length == 5
          - "pfsense_sync_result.counts == {'added': 0, 'changed': 0, 'removed': 0, 'skipped': 0}"
          - firewall.owners | map(attribute='owner') | unique | list == ['office', 'prod']
          - "'shop.example.com' in query('pfkube.edge.ingresses')[0].hosts"
          - query('pfkube.edge.services')[0].ports[0].node_port == 30432
          - query('pfkube.edge.node_ips')[0].address == '192.0.2.11'
          - query('pfkube.edge.gateway_routes')[0].hosts == ['*.blog.example.com']
          - query('pfkube.edge.declarations')[0].resources[0].type == 'backend'
          - (hostvars | pfkube.edge.kubespray_endpoints(groups)).n1.kube_apiserver_endpoint == 'https://k8s.example.com:6443'
