---
- name: Sync clusters to pfSense
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Run the enabled features as one transaction
      ansible.builtin.import_tasks: tasks/_sync.yml
      # An earlier play may have added hosts. One whose sync has just failed still has its report to give.
      when: >-
        inventory_hostname in hostvars | pfkube.edge.one_host_per_owner(
        ansible_play_hosts_all | select('in', ansible_play_hosts + [inventory_hostname]) | list)
