---
# ansible-playbook -i inventory --become cluster.yml
- name: Build the API endpoint on pfSense
  ansible.builtin.import_playbook: pfkube.edge.apiserver

# Without this, a closed path shows only minutes later, when kubeadm gives up on the first control-plane host.
- name: Check the path from each node
  hosts: k8s_cluster
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Connect to the VIP, which accepts while its backends are still down
      ansible.builtin.wait_for:
        host: "{{ loadbalancer_apiserver.address }}"
        port: "{{ loadbalancer_apiserver.port }}"
        timeout: 15
        msg: This node cannot reach the VIP. Check the pass rule and pfsense_apiserver_allowed_sources.

    - name: Connect to the endpoint's name
      ansible.builtin.wait_for:
        host: "{{ apiserver_loadbalancer_domain_name }}"
        port: "{{ loadbalancer_apiserver.port }}"
        timeout: 15
        msg: The name does not lead to the VIP. Make the firewall this node's resolver, and look at /etc/hosts.
      tags: [endpoint_name]

- name: Install Kubernetes
  ansible.builtin.import_playbook: kubernetes_sigs.kubespray.cluster

- name: Verify the endpoint from each node
  hosts: k8s_cluster
  become: true
  gather_facts: false
  tasks:
    - name: Request /readyz through the VIP, against the cluster's CA
      ansible.builtin.include_role:
        name: pfkube.edge.apiserver_endpoint
      tags: [endpoint_verify]
