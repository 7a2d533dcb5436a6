---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

- name: Examine pfSense and the clusters
  hosts: "{{ pfsense_hosts | default('all:localhost', true) }}"
  gather_facts: false
  tasks:
    - name: Keep one host for each cluster
      ansible.builtin.import_tasks: tasks/one_host_per_owner.yml

    - name: Look, and change nothing
      pfkube.edge.diagnose:
      register: pfsense_doctor_result

    - name: Findings
      ansible.builtin.debug:
        msg: "{{ pfsense_doctor_result.summary }}"
      failed_when: pfsense_doctor_result.errors > 0
