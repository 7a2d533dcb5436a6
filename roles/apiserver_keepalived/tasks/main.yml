---
- name: Install HAProxy and keepalived
  ansible.builtin.package:
    name: "{{ apiserver_keepalived_packages }}"
  when: apiserver_keepalived_packages | length > 0

- name: Serve the endpoint
  pfkube.edge.apiserver_keepalived:
