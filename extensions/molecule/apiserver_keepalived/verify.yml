---
- name: Reach the API through the VIP from each control-plane host
  hosts: kube-master
  gather_facts: false
  become: true
  roles:
    - pfkube.edge.apiserver_endpoint
