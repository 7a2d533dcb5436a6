---
# ansible-rulebook takes artifacts only from a task of set_stats, and plain lines would spoil a callback's JSON.
- name: Sync, and report to suit the reader
  ansible.builtin.import_tasks: >-
    {{ '_sync_for_people.yml' if ansible_eda is undefined
    and lookup('ansible.builtin.config', 'DEFAULT_STDOUT_CALLBACK') in ['default', 'ansible.builtin.default', 'awx_display']
    else '_sync_for_programs.yml' }}
