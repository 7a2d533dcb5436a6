---
- name: Choose one host for each cluster
  ansible.builtin.import_playbook: _choose_hosts.yml

- name: Remove one owner's entries from pfSense
  hosts: "{{ __pfkube_hosts }}"
  gather_facts: false
  vars_files: [vars/_hosts.yml]
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/_chosen_only.yml

    - name: Make sure that one owner is meant
      ansible.builtin.assert:
        that: __pfkube_chosen | length == 1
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
