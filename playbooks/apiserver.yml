---
- name: Choose one host for each cluster
  ansible.builtin.import_playbook: _choose_hosts.yml

- name: Build the API endpoint on pfSense
  hosts: "{{ __pfkube_hosts }}"
  gather_facts: false
  vars_files: [vars/_hosts.yml]
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/_chosen_only.yml

    - name: Make the VIP, the passthrough and the name in one transaction
      ansible.builtin.import_role:
        name: pfkube.edge.pfsense_apiserver
