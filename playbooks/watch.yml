---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

- name: Keep clusters and pfSense in step
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  tasks:
    - name: Watch until stopped
      pfkube.edge.watch:
        hosts: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
      run_once: true # noqa: run-once[task]
