---
- name: Make the groups that kubespray makes
  ansible.builtin.import_playbook: kubespray_groups.yml

# apiserver_endpoint_mode chooses among these steps. A host that fails or is lost stops the run: the later steps skip,
# and the last play says where each client is before it fails. The next run resumes. With any_errors_fatal on a play,
# a lost host would end the run before that.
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
  gather_facts: false
  become: true
  tasks:
    - name: Find the clients and earlier migrations
      ansible.builtin.import_role: &step
        name: pfkube.edge.apiserver_endpoint
        tasks_from: guarded
      vars:
        apiserver_endpoint_step: survey

    - name: Decide which migration this is
      pfkube.edge.apiserver_endpoint:
      vars:
        apiserver_endpoint_step: plan
      run_once: true # noqa: run-once[task]
      register: __apiserver_endpoint_plan

    - name: Tell it from the one before
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: record

    - name: Check the tools and the path
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: preflight

- name: Add the names to the certificates
  hosts: &control_plane "~^kube[_-](control_plane|master)$"
  serial: 1
  gather_facts: false
  become: true
  tasks:
    - name: Add the names
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: certificates

- name: Verify the endpoint, and switch the ConfigMaps that kubeadm reads
  hosts: *nodes
  gather_facts: false
  become: true
  tasks:
    - name: Verify from every node
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: verify

    - name: Switch the ConfigMaps
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: configmaps

- name: Switch the kubelets
  hosts: *nodes
  serial: 1
  gather_facts: false
  become: true
  tasks:
    - name: Switch the kubelet
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: kubelets

- name: Switch kube-proxy and the network plugin
  hosts: *nodes
  gather_facts: false
  become: true
  tasks:
    - name: Try their paths from every node
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: paths

    - name: Switch and roll them
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: workloads

- name: Switch the control plane's kubeconfigs
  hosts: *control_plane
  serial: 1
  gather_facts: false
  become: true
  tasks:
    - name: Switch the kubeconfigs
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: kubeconfigs

- name: Say where the clients are, and what is left to do
  hosts: *nodes
  gather_facts: false
  become: true
  tasks:
    - name: Give kubespray's variables
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: advice

    - name: Find the clients
      ansible.builtin.import_role: *step
      vars:
        apiserver_endpoint_step: clients

    # This replaces the plan, which a later use of the role must not find.
    - name: Put the answers together
      pfkube.edge.apiserver_endpoint:
      vars:
        apiserver_endpoint_step: report
      run_once: true # noqa: run-once[task]
      register: __apiserver_endpoint_plan

    - name: Show which clients use which endpoint
      ansible.builtin.debug:
        msg: "{{ __apiserver_endpoint_plan.summary }}"
      run_once: true # noqa: run-once[task]

    - name: Fail if the run was stopped
      ansible.builtin.fail:
        msg: "{{ __apiserver_endpoint_failure.msg }}"
      when: __apiserver_endpoint_failure is defined
      any_errors_fatal: true
