---
- name: Choose one host for each cluster
  ansible.builtin.import_playbook: _choose_hosts.yml

- name: Sync clusters to pfSense
  hosts: "{{ __pfkube_hosts }}"
  gather_facts: false
  vars_files: [vars/_hosts.yml]
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/_chosen_only.yml

    - name: Run the enabled features as one transaction
      ansible.builtin.import_tasks: tasks/_sync.yml
