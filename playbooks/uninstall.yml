---
- name: Remove one owner's entries from pfSense
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/one_host_per_owner.yml

    - name: Make sure that one owner is meant
      ansible.builtin.assert:
        that: __pfkube_chosen_hosts | length == 1
        fail_msg: The inventory has several clusters. Choose one with --limit.
        quiet: true

    - name: Remove the entries
      pfkube.edge.reconcile:
        remove_scopes: "{{ pfsense_uninstall_scopes | default('*', true) }}"
      register: pfsense_uninstall_result

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ pfsense_uninstall_result.summary }}"
