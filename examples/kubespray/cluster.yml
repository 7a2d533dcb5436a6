---
# ansible-playbook -i inventory/inventory.ini --become cluster.yml
# This also makes the group k8s_cluster, which the inventory leaves to kubespray.
- name: Build the API endpoint on pfSense
  ansible.builtin.import_playbook: pfkube.edge.apiserver

# One host has stood for the cluster. If it failed, Ansible would install on the others.
- name: Go on only with an endpoint
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Require that the firewall's run has succeeded
      ansible.builtin.assert:
        that: results | length > 0 and not results | select('failed') | list
        fail_msg: The API endpoint was not built. Correct the error above.
        quiet: true
      vars:
        results: >-
          {{ (groups.all + ['localhost']) | map('extract', hostvars, 'pfsense_sync_result') | select('defined') | list }}
      run_once: true

# Without this, a closed path shows only minutes later, when kubeadm gives up on the first control-plane host.
- name: Check the path from each node
  hosts: k8s_cluster
  gather_facts: false
  any_errors_fatal: true
  vars:
    endpoint_port: "{{ loadbalancer_apiserver.port | default(kube_apiserver_port | default(6443)) }}"
  tasks:
    - name: Connect to the VIP, which accepts while its backends are still down
      ansible.builtin.wait_for:
        host: "{{ loadbalancer_apiserver.address }}"
        port: "{{ endpoint_port }}"
        timeout: 15
        msg: This node cannot reach the VIP. Check the pass rule and pfsense_apiserver_allowed_sources.
      tags: [endpoint_address]

    - name: Connect to the endpoint's name
      ansible.builtin.wait_for:
        host: "{{ apiserver_loadbalancer_domain_name }}"
        port: "{{ endpoint_port }}"
        timeout: 15
        msg: The name does not lead to the VIP. Make the firewall this node's resolver, and look at /etc/hosts.
      when: apiserver_loadbalancer_domain_name is defined
      tags: [endpoint_name]

- name: Install Kubernetes
  ansible.builtin.import_playbook: kubernetes_sigs.kubespray.cluster

- name: Verify the endpoint from each node
  hosts: k8s_cluster
  become: true
  gather_facts: false
  tasks:
    - name: Request /readyz through the VIP, against the cluster's CA
      ansible.builtin.import_role:
        name: pfkube.edge.apiserver_endpoint
      tags: [endpoint_verify]
