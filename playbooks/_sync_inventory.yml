---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

- name: Sync clusters to pfSense
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Choose the hosts
      ansible.builtin.import_tasks: tasks/_choose_hosts.yml

    # end_host would print a banner for each host, and an import would leave the other hosts a result too.
    - name: Go on with those hosts
      ansible.builtin.include_tasks: tasks/_sync.yml
      vars:
        __pfkube_syncing_hosts: "{{ __pfkube_chosen_hosts }}"
      when: inventory_hostname in __pfkube_chosen_hosts
