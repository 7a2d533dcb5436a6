---
- name: Sync only this feature
  ansible.builtin.include_role:
    name: pfkube.edge.pfsense_sync
  vars:
    __pfsense_sync_feature: apiserver

- name: Write kubespray's matching variables
  pfkube.edge.kubespray_vars:
  when: pfsense_apiserver_group_vars_file is truthy
