---
- name: Verify the endpoint with the role alone
  hosts: kube_control_plane:kube_node
  gather_facts: false
  become: true
  roles:
    - pfkube.edge.apiserver_endpoint
