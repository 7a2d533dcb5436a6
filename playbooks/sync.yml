---
# Ansible prints a banner even for a task that it skips, so the tasks for an inventory are left out while it reads this.
- name: Sync clusters to pfSense
  ansible.builtin.import_playbook: >-
    {{ '_sync_localhost.yml' if groups.all in [[], ['localhost']] and not groups | pfkube.edge.kubespray_missing_groups
    else '_sync_inventory.yml' }}
