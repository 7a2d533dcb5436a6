---
- name: Leave out the other hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname not in hostvars.localhost.__pfkube_chosen_hosts
