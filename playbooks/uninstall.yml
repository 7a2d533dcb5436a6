---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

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

    # A task shows its warnings only when it has ended.
    - name: Warn of what will be lost
      pfkube.edge.reconcile:
        remove_scopes: "{{ pfsense_uninstall_scopes | default('*', true) }}"
      check_mode: true
      diff: false
      register: __pfkube_preview
      changed_when: false
      # With a summary, only the secondary failed, and the primary can still be cleared.
      failed_when: __pfkube_preview.summary is not defined
      when: not ansible_check_mode

    - name: Remove the entries
      pfkube.edge.reconcile:
        remove_scopes: "{{ pfsense_uninstall_scopes | default('*', true) }}"
      register: pfsense_uninstall_result

    - name: Summary
      ansible.builtin.debug:
        msg: "{{ pfsense_uninstall_result.summary }}"
