---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

- name: Sync clusters to pfSense
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Choose one host for each cluster
      ansible.builtin.set_fact:
        __pfkube_chosen_hosts: "{{ hostvars | pfkube.edge.one_host_per_owner(ansible_play_hosts) }}"
      run_once: true # noqa: run-once[task]

    # end_host would print a banner for each host, and an import would leave the other hosts a result too.
    - name: Go on with those hosts
      ansible.builtin.include_tasks: tasks/_sync.yml
      vars:
        __pfkube_syncing_hosts: "{{ __pfkube_chosen_hosts }}"
      when: inventory_hostname in __pfkube_chosen_hosts
