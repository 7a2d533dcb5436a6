---
- name: Compare with all features as one transaction
  hosts: kube_control_plane
  gather_facts: false
  vars:
    pfsense_apiserver_enabled: true
    pfsense_dns_enabled: true
    pfsense_services_enabled: true
    pfsense_ingress_enabled: true
    pfsense_bgp_enabled: true
  roles:
    - pfkube.edge.pfsense_sync
  tasks:
    - name: The roles have left nothing to do
      ansible.builtin.assert:
        that:
          - pfsense_sync_result is not changed
          - pfsense_sync_result.skips == []
          - pfsense_sync_result.sessions | map(attribute='peer') | list == ['192.0.2.11']
