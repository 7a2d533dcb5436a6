---
- name: Move the cluster to its new endpoint
  ansible.builtin.import_playbook: pfkube.edge.apiserver_migrate
