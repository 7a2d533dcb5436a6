---
- name: Serve the endpoint from the control-plane hosts
  hosts: kube-master
  gather_facts: false
  become: true
  roles:
    - pfkube.edge.apiserver_keepalived
