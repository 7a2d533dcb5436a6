---
- name: Choose one host for each cluster
  ansible.builtin.import_playbook: _choose_hosts.yml

- name: Examine pfSense and the clusters
  hosts: "{{ __pfkube_hosts }}"
  gather_facts: false
  vars_files: [vars/_hosts.yml]
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/_chosen_only.yml

    - name: Look, and change nothing
      pfkube.edge.diagnose:
      register: pfsense_doctor_result

    - name: Findings
      ansible.builtin.debug:
        msg: "{{ pfsense_doctor_result.summary }}"
      failed_when: pfsense_doctor_result.errors > 0
