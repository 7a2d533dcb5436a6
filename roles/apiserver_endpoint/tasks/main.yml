---
- name: Find the address of a control-plane host that has none in the inventory
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", network]
  register: __apiserver_endpoint_facts
  when:
    - "'kube_control_plane' in group_names or 'kube-master' in group_names"
    - ip is not defined and ip6 is not defined
    - ansible_facts.default_ipv4 is not defined

- name: Run the step
  pfkube.edge.apiserver_endpoint:
  register: __apiserver_endpoint_result

- name: Show what it found
  ansible.builtin.debug:
    msg: "{{ __apiserver_endpoint_result.summary }}"
  when: __apiserver_endpoint_result.summary | default([]) | length > 0
