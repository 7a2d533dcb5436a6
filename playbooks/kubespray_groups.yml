---
# A play of its own, so that the next one can name these groups in `hosts`.
- name: See the inventory as kubespray does
  hosts: all:localhost
  gather_facts: false
  strategy: ansible.builtin.linear
  tags: [always]
  tasks:
    # group_by, which kubespray uses, would miss the hosts outside --limit.
    - name: Make the groups that kubespray makes at run time
      ansible.builtin.add_host:
        name: "{{ item.key }}"
        groups: "{{ item.value }}"
      loop: "{{ groups | pfkube.edge.kubespray_missing_groups | dict2items }}"
      loop_control:
        label: "{{ item.key }}"
      changed_when: false
