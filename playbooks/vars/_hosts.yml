---
__pfkube_pattern: "{{ pfsense_hosts | default('all:localhost', true) }}"
__pfkube_chosen: "{{ hostvars.localhost.__pfkube_chosen_hosts | default([]) }}"
# One host that does nothing, as Ansible ends the whole playbook when all hosts of a play have failed.
__pfkube_bystander: >-
  {{ (hostvars.localhost.__pfkube_candidates | default([]) | reject('in', __pfkube_chosen) | list)[-1:] }}
# Without the hosts that an earlier import has chosen under another pattern.
__pfkube_hosts: >-
  {{ (__pfkube_chosen + __pfkube_bystander)
  | select('in', query('ansible.builtin.inventory_hostnames', *[__pfkube_pattern] | flatten)) | list
  or __pfkube_pattern }}
