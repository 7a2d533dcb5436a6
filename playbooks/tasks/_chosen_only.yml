---
- name: Leave out the other hosts
  ansible.builtin.meta: end_host
  when: inventory_hostname not in __pfkube_chosen
