---
# AWX runs only playbooks that are in a project. The collection comes from the execution environment.
- name: Sync clusters to pfSense
  ansible.builtin.import_playbook: pfkube.edge.sync
