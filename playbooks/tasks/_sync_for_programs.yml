---
- name: Sync, and report in further tasks
  ansible.builtin.import_role:
    name: pfkube.edge.pfsense_sync
