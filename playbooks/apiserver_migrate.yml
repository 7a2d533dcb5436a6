---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

# apiserver_endpoint_mode chooses among these steps. A failure on any host stops the run, and the next run resumes it.
# The patterns take kubespray's old and new group names without a warning about those that are absent.
- name: Look at the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require a control plane
      ansible.builtin.assert:
        that: groups.kube_control_plane | default([]) | length + groups['kube-master'] | default([]) | length > 0
        fail_msg: The inventory has no control-plane host. Give one with -i that has the group kube_control_plane.
        quiet: true

- name: Check every node before anything changes
  hosts: &nodes "~^(kube[_-](control_plane|master|node)|calico[_-]rr|k8s[_-]cluster)$"
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: preflight

- name: Add the names to the certificates
  hosts: &control_plane "~^kube[_-](control_plane|master)$"
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: certificates

- name: Verify the endpoint from every node
  hosts: *nodes
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: verify

- name: Switch the ConfigMaps that kubeadm reads
  hosts: *control_plane
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: configmaps

- name: Switch the kubelets
  hosts: *nodes
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: kubelets

- name: Switch kube-proxy and the network plugin
  hosts: *control_plane
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: workloads

- name: Switch the control plane's kubeconfigs
  hosts: *control_plane
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: kubeconfigs

- name: Say what is left to do
  hosts: *control_plane
  any_errors_fatal: true
  gather_facts: false
  become: true
  roles:
    - role: pfkube.edge.apiserver_endpoint
      apiserver_endpoint_step: advice
