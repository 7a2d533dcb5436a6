---
- name: Sync only this feature
  ansible.builtin.include_role:
    name: pfkube.edge.pfsense_sync
  vars:
    __pfsense_sync_feature: bgp
