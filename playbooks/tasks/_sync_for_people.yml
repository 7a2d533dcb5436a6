---
- name: Sync in one task
  block:
    - name: Bring the firewall in step
      pfkube.edge.reconcile:
        report: true
      register: pfsense_sync_result
  # Ansible takes no artifact from a task that fails.
  rescue:
    - name: Show the summary, and leave the artifact
      ansible.builtin.import_tasks: ../../roles/pfsense_sync/tasks/report.yml

    - name: End with the failure
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg | default('The sync failed.') }}"
