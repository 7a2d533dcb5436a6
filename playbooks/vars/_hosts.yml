---
__pfkube_pattern: "{{ pfsense_hosts | default('all:localhost', true) }}"
# Without the hosts that an earlier import has chosen under another pattern.
__pfkube_hosts: >-
  {{ hostvars.localhost.__pfkube_play_hosts | default([])
  | select('in', query('ansible.builtin.inventory_hostnames', *[__pfkube_pattern] | flatten)) | list
  or __pfkube_pattern }}
