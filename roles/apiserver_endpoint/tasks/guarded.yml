---
# For the playbook apiserver_migrate. Ansible would go on without a lost host, and would skip the last play after a failure.
- name: Run the step, and leave a failure to the end of the run
  ignore_unreachable: true
  block:
    - name: Run the step
      ansible.builtin.import_tasks: main.yml

    - name: Count a lost host as a failed one
      ansible.builtin.fail:
        msg: "{{ inventory_hostname }} is unreachable."
      when: __apiserver_endpoint_result is unreachable
  rescue:
    - name: Keep the host's first failure
      ansible.builtin.set_fact:
        __apiserver_endpoint_failure:
          step: "{{ apiserver_endpoint_step }}"
          unreachable: "{{ __apiserver_endpoint_lost | length > 0 }}"
          msg: "{{ (__apiserver_endpoint_lost[0] | default(ansible_failed_result | default({}))).msg | default('See the failure above.') }}"
      vars:
        __apiserver_endpoint_lost: "{{ [__apiserver_endpoint_facts, __apiserver_endpoint_result | default({})] | select('unreachable') | list }}"
      when: __apiserver_endpoint_failure is not defined

    - name: Stop the run
      ansible.builtin.group_by:
        key: __apiserver_endpoint_stopped
      changed_when: false
