---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

# A play of its own, as leaving a play prints a banner for each host. vars/_hosts.yml hands the choice on.
- name: Find the clusters in the inventory
  hosts: "{{ __pfkube_pattern }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  vars_files: [vars/_hosts.yml]
  tasks:
    - name: Choose one host for each cluster
      ansible.builtin.set_fact:
        __pfkube_chosen_hosts: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
        __pfkube_candidates: "{{ ansible_play_hosts }}"
      # An inventory may know localhost by its address.
      delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
      delegate_facts: true
      run_once: true # noqa: run-once[task]
