---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

- name: Build the API endpoint on pfSense
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/one_host_per_owner.yml

    - name: Make the VIP, the passthrough and the name in one transaction
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_apiserver
